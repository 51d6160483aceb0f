/**
 * - `refused`: the service said no, or could not be reached. The call had no effect.
 * - `throttled`: the service is healthy but busy. The call had no effect.
 * - `unknown`: a timeout or a server error. The call may have taken effect, or may yet.
 */
export type StoreFailure = "refused" | "throttled" | "unknown";

/** The only error a port rejects with; SDK and file system errors stop at the adapter. */
export class StoreError extends Error {
  override readonly name = "StoreError";
  readonly failure: StoreFailure;

  constructor(failure: StoreFailure, message: string, options?: ErrorOptions) {
    super(message, options);
    this.failure = failure;
  }
}

/** Turns a port's failure into a value. Anything else is a bug, and stays thrown. */
export function attempt<T>(call: Promise<T>): Promise<T | StoreError> {
  return call.catch((error: unknown) => {
    if (error instanceof StoreError) return error;
    throw error;
  });
}
