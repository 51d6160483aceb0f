import { isUtf8 } from "node:buffer";
import { gunzipSync } from "node:zlib";
import { LogError, quote } from "../../../shared/errors.ts";
import { limits } from "../../../shared/limits.ts";
import { invalidJson, lineAt } from "../../../shared/text/json-errors.ts";
import { JsonFault, JsonScanner } from "../../../shared/text/json-scanner.ts";
import { type Lease, memoryOfBody } from "../../../shared/work-budget.ts";

export type BodyLimit = Readonly<{ bytesMax: number; name: string }>;

const requestLimit: BodyLimit = { bytesMax: limits.requestBytesMax, name: "4 MiB" };

/** Up to about a socket's own buffer, a body is read in one step, which is quicker than a stream. */
const smallBodyBytesMax = 64 * 1024;
/** About what one value takes once it is parsed and checked. */
const parsedValueBytes = 64;

const invalid = (detail: string) => new LogError("INVALID_REQUEST", detail);

function tooLarge({ bytesMax, name }: BodyLimit, when = ""): LogError {
  return new LogError("MESSAGE_TOO_LARGE", `The body${when} is over the limit of ${bytesMax} bytes (${name})`);
}

/** The type in a `Content-Type` header, in lower case and without its parameters. */
export const mediaTypeOf = (header: string | null): string => (header?.split(";")[0] ?? "").trim().toLowerCase();

/** The body's bytes as they were sent. It never holds more than the limit, and counts what it holds in `lease`. */
export async function receiveBody(request: Request, lease: Lease, limit = requestLimit): Promise<Buffer> {
  const declared = Number(request.headers.get("content-length") ?? Number.NaN);
  if (declared > limit.bytesMax) throw tooLarge(limit);
  const reading =
    declared <= smallBodyBytesMax ? readWhole(request, lease) : readChunks(request, lease, limit.bytesMax);
  const bytes = await reading.catch((error: unknown) => {
    throw error instanceof LogError ? error : invalid("The connection ended before the body did");
  });
  if (bytes.length > limit.bytesMax) throw tooLarge(limit);
  return bytes;
}

async function readWhole(request: Request, lease: Lease): Promise<Buffer> {
  const bytes = Buffer.from(await request.arrayBuffer());
  lease.add(memoryOfBody(bytes.length));
  return bytes;
}

/**
 * Counts bytes as they arrive, so that a length which is only declared takes nothing from other requests.
 * Stops at the first chunk past the limit. The rest is left unread, not cancelled, so that the refusal can be sent.
 */
async function readChunks(request: Request, lease: Lease, bytesMax: number): Promise<Buffer> {
  const chunks: Uint8Array[] = [];
  let bytes = 0;
  let refusal: unknown;
  for await (const chunk of request.body?.values({ preventCancel: true }) ?? []) {
    bytes += chunk.length;
    // A throttled body is read to its end and dropped, or a client that is still sending would see only a reset.
    if (!refusal) {
      try {
        lease.add(memoryOfBody(chunk.length));
        chunks.push(chunk);
      } catch (error) {
        refusal = error;
        chunks.length = 0;
      }
    }
    if (bytes > bytesMax) break;
  }
  if (refusal) throw refusal;
  return Buffer.concat(chunks);
}

/** Undoes the body's `Content-Encoding`, within the same limit. */
export function expandBody(request: Request, bytes: Buffer, lease: Lease, limit = requestLimit): Buffer {
  const coding = request.headers.get("content-encoding")?.trim().toLowerCase() || "identity";
  if (coding === "identity") return bytes;
  if (coding !== "gzip" && coding !== "x-gzip") {
    throw invalid(`The Content-Encoding ${quote(coding)} is not supported; use gzip or none`);
  }
  const expanded = gunzip(bytes, limit);
  lease.add(memoryOfBody(expanded.length));
  return expanded;
}

function gunzip(bytes: Buffer, limit: BodyLimit): Buffer {
  try {
    return gunzipSync(bytes, { maxOutputLength: limit.bytesMax });
  } catch (error) {
    if (error instanceof RangeError) throw tooLarge(limit, ", once decompressed,");
    throw invalid(`The body is not the gzip that Content-Encoding says: ${(error as Error).message}`);
  }
}

/** Checks that a body is UTF-8, and drops its byte order mark. */
export function asUtf8(body: Buffer): Buffer {
  const start = body.toString("hex", 0, 3);
  if (/^(fffe|feff|..00|00)/.test(start)) throw invalid("The body looks like UTF-16 or binary data; send UTF-8");
  if (start.startsWith("1f8b")) throw invalid("The body is gzip, not UTF-8; send `Content-Encoding: gzip` with it");
  if (!isUtf8(body)) throw invalid(`The body is not valid UTF-8, on line ${firstLineNotUtf8(body)}`);
  return start === "efbbbf" ? body.subarray(3) : body;
}

function firstLineNotUtf8(body: Buffer): number {
  const mended = Buffer.from(body.toString());
  const position = body.findIndex((byte, index) => byte !== mended[index]);
  return lineAt(body, position === -1 ? body.length : position);
}

/** An empty body reads as `{}`. */
export function parseJson(bytes: Buffer, lease: Lease): unknown {
  const body = asUtf8(bytes);
  const scanner = new JsonScanner(body);
  if (scanner.atEnd()) return {};
  try {
    scanner.skipValue();
    scanner.expectEnd();
  } catch (error) {
    throw error instanceof JsonFault ? invalidJson(body, error) : error;
  }
  if (scanner.skipped > limits.jsonValuesMax) {
    throw invalid(`The body has ${scanner.skipped} JSON values, and the limit is ${limits.jsonValuesMax}`);
  }
  lease.add(scanner.skipped * parsedValueBytes);
  return JSON.parse(body.toString());
}
