import { LogError } from "../../shared/errors.ts";
import type { Context } from "../../shared/ports/context.ts";
import type { LogFields } from "../../shared/ports/services.ts";
import { StoreError } from "../../shared/store-error.ts";

const isGone = (error: unknown): boolean => error instanceof LogError && error.code === "UNKNOWN_TOPIC_OR_PARTITION";

/**
 * Keeps one job's failure from stopping the others in a background run. What it left undone is still due. A bug is
 * logged at the level `error`, and a failed call at `warn`.
 */
export async function isolated<T>(
  ctx: Context,
  job: string,
  fields: LogFields,
  work: Promise<T>,
): Promise<T | undefined> {
  try {
    return await work;
  } catch (error) {
    if (isGone(error)) return undefined;
    const isExpected = error instanceof StoreError || error instanceof LogError;
    const cause = isExpected || !(error instanceof Error) ? String(error) : (error.stack ?? String(error));
    ctx.telemetry.log(isExpected ? "warn" : "error", `${job} failed`, { ...fields, cause, bug: !isExpected });
    return undefined;
  }
}

export async function succeeded(
  ctx: Context,
  job: string,
  fields: LogFields,
  work: Promise<unknown>,
): Promise<boolean> {
  const finished = work.then(() => true);
  return (await isolated(ctx, job, fields, finished)) === true;
}
