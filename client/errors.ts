import type { ErrorCode } from "../shared/errors.ts";
import type { Problem } from "./types.ts";

/** The API's codes, and those for failures that it never saw or never answered. */
export type CairnlogErrorCode = ErrorCode | "NETWORK_ERROR" | "UNEXPECTED_RESPONSE" | "ABORTED" | "PRODUCER_STOPPED";

/** `no`: it will never appear in the log. `maybe`: it may be there, or may yet arrive. */
export type Written = "no" | "maybe";

export type ErrorDetails = Readonly<{
  status?: number;
  retriable?: boolean;
  written?: Written;
  problem?: Problem;
  retryAfterMs?: number;
  cause?: unknown;
}>;

export class CairnlogError extends Error {
  override readonly name: string = "CairnlogError";
  readonly code: CairnlogErrorCode;
  /** Undefined when no answer came. */
  readonly status: number | undefined;
  readonly retriable: boolean;
  /** Whether the request may have taken effect, in any of its attempts. */
  readonly written: Written;
  /** The API's answer, with facts such as `logEndOffset` or `divergedAt`. */
  readonly problem: Problem | undefined;
  readonly retryAfterMs: number | undefined;

  constructor(code: CairnlogErrorCode, message: string, details: ErrorDetails = {}) {
    super(message, details.cause === undefined ? undefined : { cause: details.cause });
    this.code = code;
    this.status = details.status;
    this.retriable = details.retriable ?? false;
    this.written = details.written ?? "no";
    this.problem = details.problem;
    this.retryAfterMs = details.retryAfterMs;
  }
}

/** Where a record is in the log. With `acks: 0` the offset is not known. */
export type Receipt = Readonly<{ partition: number; offset: number | null }>;

/** A produce to a topic that did not store every record. `written` is `no` only if it stored none. */
export class ProduceError extends CairnlogError {
  override readonly name = "ProduceError";
  /** Each record's receipt or error, in request order. */
  readonly results: readonly (Receipt | CairnlogError)[];

  constructor(first: CairnlogError, results: readonly (Receipt | CairnlogError)[]) {
    const failed = results.filter((result) => result instanceof CairnlogError);
    const untouched = failed.length === results.length && failed.every(({ written }) => written === "no");
    const share = failed.length < results.length ? `${failed.length} of ${results.length} records failed: ` : "";
    super(first.code, share + first.message, { ...detailsOf(first), written: untouched ? "no" : "maybe" });
    this.results = results;
  }
}

function detailsOf({ status, retriable, written, problem, retryAfterMs, cause }: CairnlogError): ErrorDetails {
  return { status, retriable, written, problem, retryAfterMs, cause };
}

export function withWritten(error: CairnlogError, written: Written): CairnlogError {
  if (error.written === written) return error;
  return new CairnlogError(error.code, error.message, { ...detailsOf(error), written });
}

export function errorOfProblem(problem: Problem, retryAfterMs?: number): CairnlogError {
  const { status, code, detail, retriable } = problem;
  const written = problem.written ?? (status < 500 ? "no" : "maybe");
  return new CairnlogError(code as ErrorCode, detail, { status, retriable, written, problem, retryAfterMs });
}

export function hasCode(error: unknown, ...codes: readonly CairnlogErrorCode[]): error is CairnlogError {
  return error instanceof CairnlogError && codes.includes(error.code);
}
