import { StoreError, type StoreFailure } from "../ports/store-error.ts";

type SdkError = Error & Readonly<{ code?: string; syscall?: string; $metadata?: { httpStatusCode?: number } }>;

const throttling = /Throttl|^(SlowDown|ProvisionedThroughputExceededException|RequestLimitExceeded)$/;

/** Client errors by their status, yet about the journey and not the request. */
const transient = /^(RequestTimeout|RequestTimeoutException|IncompleteBody|BadDigest|OperationAborted)$/;

function neverSent(error: SdkError): boolean {
  // A host with several addresses fails with one error for each.
  if (error instanceof AggregateError) return error.errors.every(neverSent);
  return error.syscall === "connect" || error.syscall === "getaddrinfo" || error.name === "CredentialsProviderError";
}

function failureOf(error: SdkError): StoreFailure {
  const status = error.$metadata?.httpStatusCode ?? 0;
  if (status === 429 || throttling.test(error.name)) return "throttled";
  if (status === 408 || transient.test(error.name)) return "unknown";
  return (status >= 300 && status < 500) || neverSent(error) ? "refused" : "unknown";
}

/** Whatever is not known to have had no effect is `unknown`. */
export function storeErrorOf(what: string, thrown: unknown): StoreError {
  const error: SdkError = thrown instanceof Error ? thrown : new Error(String(thrown));
  const failure = error instanceof StoreError ? error.failure : failureOf(error);
  const name = error instanceof StoreError || error.name === "Error" ? "" : `${error.name}: `;
  return new StoreError(failure, `${what} failed: ${name}${error.message || error.code}`, { cause: error });
}
