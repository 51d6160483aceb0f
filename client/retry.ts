import { CairnlogError, withWritten } from "./errors.ts";

const backoffFirstMs = 50;
const backoffMsMax = 2_000;

/** An hour less than the server remembers a key, which leaves room for clocks that disagree. */
export const idempotencyWindowMs = 23 * 60 * 60 * 1000;

export type RetryOptions = Readonly<{
  /** For how long a failure that may pass is tried again. 0 makes one attempt. */
  retryMs?: number;
  /** Told of each failure that will be tried again. */
  onRetry?: (error: CairnlogError) => void;
  signal?: AbortSignal;
}>;

/** When a request that may have taken effect is harmless a second time. */
export type Repeat = "always" | "by-key" | "never";

/** Ends early, and quietly, on `signal`. */
export function pause(delayMs: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const timer = setTimeout(end, signal?.aborted ? 0 : delayMs);
    signal?.addEventListener("abort", end);
    function end(): void {
      clearTimeout(timer);
      signal?.removeEventListener("abort", end);
      resolve();
    }
  });
}

export async function retrying<T>(attempt: () => Promise<T>, repeat: Repeat, options: RetryOptions): Promise<T> {
  // The wall clock, since it runs on while a laptop sleeps or a Lambda is frozen.
  const startedAt = Date.now();
  let doubted = false;
  for (let failures = 0; ; failures++) {
    try {
      return await attempt();
    } catch (error) {
      if (!(error instanceof CairnlogError)) throw error;
      // A refusal speaks for its own attempt only: an earlier one may still land.
      doubted ||= error.written === "maybe";
      const ceilingMs = Math.min(backoffMsMax, backoffFirstMs * 2 ** failures);
      const delayMs = (error.retryAfterMs ?? 0) + ceilingMs * (0.5 + Math.random() / 2);
      const inTime = Date.now() - startedAt + delayMs < (options.retryMs ?? 0);
      const last = doubted ? withWritten(error, "maybe") : error;
      if (!error.retriable || !inTime || (doubted && repeat === "never")) throw last;
      options.onRetry?.(error);
      await pause(delayMs, options.signal);
      if (repeat === "by-key" && Date.now() - startedAt > idempotencyWindowMs) throw last;
    }
  }
}
