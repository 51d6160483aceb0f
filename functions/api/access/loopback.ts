import { LogError, quote } from "../../../shared/errors.ts";

const loopbackHost = /^(?:localhost\.?|127(?:\.\d{1,3}){3}|\[::1\])(?::(\d+))?$/i;

const portOf = (host: string) => loopbackHost.exec(host)?.[1] ?? "80";

/**
 * Keeps web pages away from a server that needs no key. A page can reach loopback under its own name (DNS rebinding),
 * which shows in `Host`, or across origins, which shows in `Origin`.
 */
export function refuseForeign(request: Request, allowedOrigins: readonly string[]): void {
  const host = request.headers.get("host") ?? new URL(request.url).host;
  if (!loopbackHost.test(host)) throw foreign("Host", host);
  const origin = request.headers.get("origin");
  if (origin === null || allowedOrigins.includes(origin)) return;
  const originHost = origin.replace(/^https?:\/\//, "");
  if (!loopbackHost.test(originHost) || portOf(originHost) !== portOf(host)) throw foreign("Origin", origin);
}

function foreign(header: string, value: string): LogError {
  return new LogError(
    "FORBIDDEN",
    `The ${header} ${quote(value)} is not this server's own; set CAIRNLOG_ADMIN_KEY to serve other callers`,
  );
}
