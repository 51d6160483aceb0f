import { LogError, quote } from "../../shared/errors.ts";
import type { Context } from "../../shared/ports/context.ts";
import { backOff } from "../../shared/retry.ts";

export const again = Symbol("again");

/** Each lost race is a rival's progress, so few tries are needed. */
const triesMax = 12;

/** Repeats a change to a group, with a growing pause, for as long as it loses a race and returns `again`. */
export async function contend<T>(ctx: Context, name: string, change: () => Promise<T | typeof again>): Promise<T> {
  for (let tries = 0; tries < triesMax; tries++) {
    const result = await change();
    if (result !== again) return result;
    await backOff(ctx, tries);
  }
  throw new LogError("THROTTLED", `Too many requests are changing the group ${quote(name)} at once`);
}
