/**
 * - `refused`: the service said no.
 * - `throttled`: the service is healthy but busy.
 * - `unreachable`: no connection was made. The fault may be at either end.
 * - `local`: this process lacks something, such as file descriptors, credentials or disk space.
 * - `unknown`: a timeout or a server error. Only such a call may have taken effect, or may yet.
 */
export type StoreFailure = "refused" | "throttled" | "unreachable" | "local" | "unknown";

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
