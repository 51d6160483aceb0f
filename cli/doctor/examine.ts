import { randomUUID } from "node:crypto";
import { Admin } from "../../client/admin.ts";
import { CairnlogError, type CairnlogErrorCode, hasCode } from "../../client/errors.ts";
import type { Transport } from "../../client/transport.ts";
import { messageOf } from "../user-error.ts";
import { type Check, checks } from "./checks.ts";
import { type Finding, WrongAnswer } from "./finding.ts";
import { ScratchTopic } from "./scratch-topic.ts";

const storesAreDown = "Too few brokers' stores answer. Run \"cairnlog brokers list\" for each one's last error.";

/** These causes are the same whichever check meets them. */
const adviceByCode: Partial<Record<CairnlogErrorCode, string>> = {
  NETWORK_ERROR: "Nothing answers at that URL. Start the server, or check --url and the network.",
  UNEXPECTED_RESPONSE:
    "Something other than cairnlog answered: a wrong URL, a proxy, or AWS because Lambda is throttled or the function crashed.",
  UNAUTHENTICATED: "The key is missing or wrong. Set CAIRNLOG_KEY, or pass --stack to use the stack's admin key.",
  FORBIDDEN: "Use the admin key, or a caller with admin on everything.",
  THROTTLED:
    "DynamoDB, S3 or SQS is throttling the log. Try again when it is less busy, and check the table's capacity.",
  NOT_ENOUGH_REPLICAS: storesAreDown,
  NOT_ENOUGH_REPLICAS_AFTER_APPEND: storesAreDown,
  LEADER_NOT_AVAILABLE: storesAreDown,
};

const cleanUpMs = 30_000;

export type Examination = Readonly<{ transport: Transport; timeoutMs: number; interrupted: AbortSignal }>;

/** Tries each check on a topic of its own, and removes that whatever happens. */
export async function* examine(examination: Examination): AsyncGenerator<Finding> {
  const name = `cairnlog-doctor-${randomUUID().slice(0, 8)}`;
  let [canGoOn, mayHaveMade] = [true, false];
  for (const check of checks) {
    if (!canGoOn || examination.interrupted.aborted) {
      yield { check: check.name, status: "skipped" };
      continue;
    }
    const { finding, error } = await attempt(check, name, examination);
    // The first check only reads, and a refused request makes nothing.
    mayHaveMade ||= check !== checks[0] && !hasCode(error, "UNAUTHENTICATED", "FORBIDDEN");
    canGoOn = finding.status === "ok" || !check.isVital;
    yield finding;
  }
  if (mayHaveMade) yield await cleanUp(examination.transport, name);
}

async function attempt(check: Check, name: string, { transport, timeoutMs, interrupted }: Examination) {
  const timeout = AbortSignal.timeout(timeoutMs);
  const began = performance.now();
  try {
    const found = await check.run(new ScratchTopic(transport, name, AbortSignal.any([timeout, interrupted])));
    return { finding: { check: check.name, status: "ok", ms: performance.now() - began, ...found } satisfies Finding };
  } catch (error) {
    if (interrupted.aborted) return { error, finding: { check: check.name, status: "skipped" } satisfies Finding };
    if (!(timeout.aborted || error instanceof CairnlogError || error instanceof WrongAnswer)) throw error;
    const code = error instanceof CairnlogError && !timeout.aborted ? error.code : undefined;
    const detail = timeout.aborted
      ? `it did not finish within ${timeoutMs / 1000} s`
      : messageOf(error) + (code ? ` (${code})` : "");
    const advice = (code && adviceByCode[code]) ?? check.advice;
    return { error, finding: { check: check.name, status: "failed", detail, advice } satisfies Finding };
  }
}

async function cleanUp(transport: Transport, name: string): Promise<Finding> {
  const admin = new Admin(transport, { signal: AbortSignal.timeout(cleanUpMs) });
  const unlessGone = (error: unknown) =>
    hasCode(error, "UNKNOWN_GROUP", "UNKNOWN_TOPIC_OR_PARTITION") ? undefined : Promise.reject(error);
  const results = await Promise.allSettled([
    admin.deleteGroup(name).catch(unlessGone),
    admin.deleteTopic(name).catch(unlessGone),
  ]);
  const failure = results.find((result) => result.status === "rejected");
  if (!failure) return { check: "clean up", status: "ok" };
  const advice = `Run "cairnlog topics delete ${name}" and "cairnlog groups delete ${name}" once the log answers.`;
  return { check: "clean up", status: "failed", detail: messageOf(failure.reason), advice };
}
