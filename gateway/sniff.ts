// Tells from a connection's first bytes that a client has come to the wrong port.
import { readInt32 } from "../shared/kafka/bytes.ts";
import { defaultLimits } from "./limits.ts";

/** An API key, a version, a correlation id and the length of the client id. */
export const headerBytesMin = 10;
/** Well above what Kafka has assigned. */
const apiKeyMax = 255;
const versionMax = 63;

/** Whether these bytes start a Kafka request. HTTP and TLS never do, since their first byte makes the size absurd. */
export function looksLikeKafka(bytes: Uint8Array): boolean {
  if (bytes.length < 8) return false;
  const size = readInt32(bytes, 0);
  const keyAndVersion = readInt32(bytes, 4);
  if (size < headerBytesMin || size > defaultLimits.frameBytesMax) return false;
  return keyAndVersion >>> 16 <= apiKeyMax && (keyAndVersion & 0xffff) <= versionMax;
}

const httpClient = "an HTTP client connected to the Kafka port; use the HTTP port";

/** What to log if the four bytes that should be a frame's size belong to another protocol. */
export function wrongProtocol(prefix: Buffer): string | undefined {
  if (/^[A-Z]{3}[A-Z ]$/.test(prefix.toString("latin1"))) return httpClient;
  const isTlsHandshake = prefix[0] === 0x16 && prefix[1] === 0x03;
  return isTlsHandshake ? "a TLS client connected to a Kafka port without TLS; check security.protocol" : undefined;
}

/** What to log for a socket's error. A client that merely goes away is no news. */
export function tlsFailure({ code = "" }: NodeJS.ErrnoException): string | undefined {
  if (code === "ERR_SSL_HTTP_REQUEST") return httpClient;
  if (!code.startsWith("ERR_SSL_")) return undefined;
  return `TLS failed (${code}); the client must use security.protocol SSL or SASL_SSL, and trust the certificate`;
}
