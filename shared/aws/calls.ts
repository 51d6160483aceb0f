import { systemClock, systemRandom } from "../clock.ts";
import { backOff } from "../retry.ts";
import { StoreError } from "../store-error.ts";
import { type Deadline, timedOut, within } from "../waiting.ts";
import { storeErrorOf } from "./failures.ts";

/** Above the SDK's 50, which one sweep's maintenance runs can fill. */
const socketsMax = 256;

/** The SDK would resend a write whose answer was lost, and would sleep a second when throttled. */
export const clientDefaults = {
  maxAttempts: 1,
  requestHandler: { httpAgent: { maxSockets: socketsMax }, httpsAgent: { maxSockets: socketsMax } },
};

const attemptsMax = 4;

export type Call = Readonly<{
  /** Begins the error's message. */
  what: string;
  deadline: Deadline;
  /** `whenUnsure` is for calls that do no harm if they take effect twice, and includes throttling. */
  resend: "never" | "whenThrottled" | "whenUnsure";
  /** Gives up on a first attempt early enough to leave time for a second. */
  firstAttemptMsMax?: number;
}>;

export type Send<T> = (options: { abortSignal: AbortSignal }) => Promise<T>;

async function sendOnce<T>(what: string, waitMs: number, send: Send<T>): Promise<T | StoreError> {
  const controller = new AbortController();
  try {
    // The signal frees the socket, but does not reach the SDK's own calls for credentials and Express sessions.
    const answer = await within(systemClock, waitMs, send({ abortSignal: controller.signal }));
    if (answer !== timedOut) return answer;
    controller.abort();
    return new StoreError("unknown", `${what} timed out after ${waitMs} ms`);
  } catch (error) {
    return storeErrorOf(what, error);
  }
}

/** Sends a request until it succeeds, may not be resent, or runs out of time. `send` must also read the body. */
export async function callAws<T>(call: Call, send: Send<T>): Promise<T> {
  const { what, deadline, resend } = call;
  let unsure: StoreError | undefined;
  let waitMs = Math.min(deadline.remainingMs, call.firstAttemptMsMax ?? Number.POSITIVE_INFINITY);
  for (let attempts = 1; ; attempts++) {
    const outcome = await sendOnce(what, waitMs, send);
    if (!(outcome instanceof StoreError)) return outcome;
    if (outcome.failure === "unknown") unsure = outcome;
    const resendable =
      outcome.failure === "throttled" ? resend !== "never" : unsure === outcome && resend === "whenUnsure";
    if (resendable && attempts < attemptsMax && !deadline.passed) {
      await deadline.race(backOff({ clock: systemClock, random: systemRandom }, attempts));
      waitMs = deadline.remainingMs;
      if (waitMs > 0) continue;
    }
    // A later refusal does not undo what an earlier attempt may have done.
    throw unsure ?? outcome;
  }
}
