import { CairnlogError, inDoubt } from "./errors.ts";

const backoffFirstMs = 50;
const backoffMsMax = 2_000;

export type RetryOptions = Readonly<{
  /** For how long a failure that may pass is tried again. 0 makes one attempt. */
  retryMs?: number;
  /** Told of each failure that will be tried again. */
  onRetry?: (error: CairnlogError) => void;
  signal?: AbortSignal;
}>;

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

/** Unless `repeatable`, an attempt that may have taken effect is the last. */
export async function retrying<T>(attempt: () => Promise<T>, repeatable: boolean, options: RetryOptions): Promise<T> {
  const deadline = performance.now() + (options.retryMs ?? 0);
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
      const again = error.retriable && (repeatable || !doubted) && performance.now() + delayMs < deadline;
      if (!again) throw doubted ? inDoubt(error) : error;
      options.onRetry?.(error);
      await pause(delayMs, options.signal);
    }
  }
}
