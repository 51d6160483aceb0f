import { StoreError, type StoreFailure } from "../store-error.ts";

type SdkError = Error & Readonly<{ code?: string; syscall?: string; $metadata?: { httpStatusCode?: number } }>;

const throttling = /Throttl|^(SlowDown|ProvisionedThroughputExceededException|RequestLimitExceeded)$/;

/** These have a 4xx status, but mean a fault in transit and not a bad request. */
const transient = /^(RequestTimeout|RequestTimeoutException|IncompleteBody|BadDigest|OperationAborted)$/;

const localCodes = /^(EMFILE|ENFILE|ENOMEM|ENOBUFS|EADDRNOTAVAIL)$/;

/** These would fail a call to any bucket, so they say nothing about the one that was called. */
const badCredentials =
  /^(CredentialsProviderError|ExpiredToken(Exception)?|InvalidToken|TokenRefreshRequired|InvalidAccessKeyId|UnrecognizedClientException|SignatureDoesNotMatch|InvalidSignatureException|RequestTimeTooSkewed)$/;

function failureOf(error: SdkError): StoreFailure {
  // A host with several addresses fails with one error for each.
  if (error instanceof AggregateError) {
    const failures = error.errors.map(failureOf);
    return failures.includes("unknown") ? "unknown" : failures.includes("local") ? "local" : "unreachable";
  }
  if (badCredentials.test(error.name)) return "local";
  if (error.syscall === "connect" || error.syscall === "getaddrinfo") {
    return localCodes.test(error.code ?? "") ? "local" : "unreachable";
  }
  const status = error.$metadata?.httpStatusCode ?? 0;
  if (status === 429 || throttling.test(error.name)) return "throttled";
  if (status === 408 || transient.test(error.name)) return "unknown";
  return status >= 300 && status < 500 ? "refused" : "unknown";
}

/** Whatever is not known to have had no effect is `unknown`. */
export function storeErrorOf(what: string, thrown: unknown): StoreError {
  const error: SdkError = thrown instanceof Error ? thrown : new Error(String(thrown));
  const failure = error instanceof StoreError ? error.failure : failureOf(error);
  const name = error instanceof StoreError || error.name === "Error" ? "" : `${error.name}: `;
  return new StoreError(failure, `${what} failed: ${name}${error.message || error.code}`, { cause: error });
}
