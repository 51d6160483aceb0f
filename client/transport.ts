import { limits } from "../shared/limits.ts";
import { loneSurrogate } from "./bytes.ts";
import { invalidArgument } from "./checks.ts";
import { CairnlogError, type CairnlogErrorCode, errorOfProblem } from "./errors.ts";
import { stringifyJson } from "./json.ts";
import { type Repeat, type RetryOptions, retrying } from "./retry.ts";
import type { Problem } from "./types.ts";

export type Outgoing = Readonly<{
  url: URL;
  method: string;
  headers: Headers;
  body: string | Uint8Array<ArrayBuffer> | undefined;
}>;

/** Gives the headers to send in place of the request's own. It is called for each attempt. */
export type Signer = (request: Outgoing) => Promise<Headers>;

export type TransportOptions = Omit<RetryOptions, "signal"> &
  Readonly<{
    /** May end in a path, under which `/v1` is found. */
    url: string;
    key?: string;
    sign?: Signer;
    /** For one attempt, its body included. The default outlasts the longest wait that the API allows. */
    requestTimeoutMs?: number;
    fetch?: typeof fetch;
  }>;

export type Call = Readonly<{
  method: "GET" | "POST" | "PUT" | "PATCH" | "DELETE";
  path: string;
  query?: Readonly<Record<string, string | number | boolean | undefined>>;
  /** Bytes are sent as they are, anything else as JSON. */
  body?: object;
  headers?: Readonly<Record<string, string>>;
  /** By default `never` for POST and DELETE, and otherwise `always`. */
  repeat?: Repeat;
}>;

const defaultRetryMs = 30_000;
const defaultRequestTimeoutMs = limits.timeoutMsMax + 10_000;
const excerptCharsMax = 200;

/** Failures that come before any byte of a request is sent. */
const unsentCodes = new Set(["ECONNREFUSED", "ENOTFOUND", "EAI_AGAIN", "UND_ERR_CONNECT_TIMEOUT"]);

/** For answers that come from a gateway or proxy rather than from the API. */
const frontCodes: Readonly<Record<number, CairnlogErrorCode>> = {
  401: "UNAUTHENTICATED",
  403: "FORBIDDEN",
  413: "MESSAGE_TOO_LARGE",
  429: "THROTTLED",
  504: "REQUEST_TIMED_OUT",
};

/** A template tag that keeps each value inside its own path segment. */
export function route(literals: TemplateStringsArray, ...values: readonly (string | number)[]): string {
  const segments = values.map((value) => {
    // No escaping stops a URL from resolving these to another route.
    if (/^\.{0,2}$/.test(`${value}`) || loneSurrogate.test(`${value}`)) {
      throw invalidArgument(`${JSON.stringify(value)} is not a valid name.`);
    }
    return encodeURIComponent(value);
  });
  return String.raw(literals, ...segments);
}

/** Sends requests to one cluster. Every failure is a `CairnlogError`. */
export class Transport {
  readonly #options: TransportOptions;
  readonly #base: string;
  readonly #key: string | undefined;

  constructor(options: TransportOptions) {
    const url = URL.canParse(options.url) ? new URL(options.url) : undefined;
    if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password || url.search) {
      throw new CairnlogError("INVALID_REQUEST", "The URL must look like https://HOST, with no password or query.");
    }
    this.#options = options;
    this.#base = url.origin + url.pathname.replace(/\/+$/, "");
    this.#key = options.key?.trim() || undefined;
    if (this.#key && /[^ -~]/.test(this.#key)) {
      throw new CairnlogError("INVALID_REQUEST", "The key holds a character that is not printable ASCII.");
    }
  }

  request<T>(call: Call, options: RetryOptions = {}): Promise<T> {
    const repeat = call.repeat ?? (call.method === "POST" || call.method === "DELETE" ? "never" : "always");
    return this.retry(() => this.attempt<T>(call, options.signal), repeat, options);
  }

  retry<T>(attempt: () => Promise<T>, repeat: Repeat, options: RetryOptions): Promise<T> {
    return retrying(attempt, repeat, {
      retryMs: options.retryMs ?? this.#options.retryMs ?? defaultRetryMs,
      onRetry: options.onRetry ?? this.#options.onRetry,
      signal: options.signal,
    });
  }

  async attempt<T>(call: Call, signal?: AbortSignal): Promise<T> {
    const { url, ...init } = await this.#prepare(call);
    if (signal?.aborted) throw new CairnlogError("ABORTED", "The request was cancelled.", { cause: signal.reason });
    const timeoutMs = this.#options.requestTimeoutMs ?? defaultRequestTimeoutMs;
    // Not AbortSignal.any, which in Node 20 leaks on a signal that outlives many requests.
    const controller = new AbortController();
    const abort = () => controller.abort();
    const timer = setTimeout(abort, timeoutMs);
    signal?.addEventListener("abort", abort);
    let response: Response;
    let text: string;
    try {
      // A redirect that was followed would turn a produce into a GET, whose success means nothing.
      response = await (this.#options.fetch ?? fetch)(url, { ...init, redirect: "manual", signal: controller.signal });
      text = await response.text();
    } catch (cause) {
      if (signal?.aborted)
        throw new CairnlogError("ABORTED", "The request was cancelled.", { written: "maybe", cause });
      if (!controller.signal.aborted) throw networkError(url, cause);
      const details = { retriable: true, written: "maybe" } as const;
      throw new CairnlogError("REQUEST_TIMED_OUT", `No answer from ${url.origin} within ${timeoutMs} ms.`, details);
    } finally {
      clearTimeout(timer);
      signal?.removeEventListener("abort", abort);
    }
    return readAnswer(url, response, text) as T;
  }

  async #prepare(call: Call): Promise<Outgoing> {
    const url = new URL(this.#base + call.path);
    for (const [name, value] of Object.entries(call.query ?? {})) {
      if (value !== undefined) url.searchParams.set(name, `${value}`);
    }
    const headers = new Headers(call.headers);
    if (call.body && !headers.has("content-type")) headers.set("content-type", "application/json");
    if (this.#key) headers.set("authorization", `Bearer ${this.#key}`);
    const body =
      call.body instanceof Uint8Array ? (call.body as Uint8Array<ArrayBuffer>) : call.body && jsonBody(call.body);
    const request = { url, method: call.method, headers, body };
    return this.#options.sign ? { ...request, headers: await this.#options.sign(request) } : request;
  }
}

/** `JSON.stringify` would send Infinity or an invalid Date as null, which asks for a setting's default. */
function jsonBody(body: object): string {
  try {
    return stringifyJson(body);
  } catch (cause) {
    throw invalidArgument(`The request cannot be sent: ${cause instanceof Error ? cause.message : cause}.`);
  }
}

function networkError(url: URL, cause: unknown): CairnlogError {
  const inner = cause instanceof Error && cause.cause instanceof Error ? cause.cause : cause;
  const { code = "", message = "" } = Object(inner) as { code?: string; message?: string };
  const unsent = unsentCodes.has(code);
  const what = unsent ? "Cannot reach" : "No answer from";
  return new CairnlogError("NETWORK_ERROR", `${what} ${url.origin}: ${message.trim() || code}.`, {
    retriable: true,
    written: unsent ? "no" : "maybe",
    cause,
  });
}

function readAnswer(url: URL, { ok, status, headers }: Response, text: string): object {
  const body = status === 204 ? {} : parseObject(text);
  if (ok && body) return body;
  const retryAfterMs = Number(headers.get("retry-after")) * 1000 || undefined;
  if (body && "code" in body && "detail" in body && "retriable" in body) {
    throw errorOfProblem({ ...body, status } as Problem, retryAfterMs);
  }
  const excerpt = (headers.get("location") ?? text).replace(/\s+/g, " ").slice(0, excerptCharsMax);
  throw new CairnlogError(frontCodes[status] ?? "UNEXPECTED_RESPONSE", `${url.origin} answered ${status}: ${excerpt}`, {
    status,
    retriable: status === 408 || status === 429 || status >= 500,
    written: ok || status === 408 || status >= 500 ? "maybe" : "no",
    retryAfterMs,
  });
}

function parseObject(text: string): object | undefined {
  try {
    const parsed: unknown = JSON.parse(text);
    return typeof parsed === "object" && parsed !== null ? parsed : undefined;
  } catch {
    return undefined;
  }
}
