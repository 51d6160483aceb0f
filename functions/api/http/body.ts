import { isUtf8 } from "node:buffer";
import { gunzipSync } from "node:zlib";
import { LogError } from "../../../shared/errors.ts";
import { limits } from "../../../shared/limits.ts";
import { quote } from "../../../shared/quote.ts";
import { JsonFault, JsonScanner } from "./json-scanner.ts";

export type BodyLimit = Readonly<{ bytesMax: number; name: string }>;

const requestLimit: BodyLimit = { bytesMax: limits.requestBytesMax, name: "4 MiB" };

const invalid = (detail: string) => new LogError("INVALID_REQUEST", detail);

function tooLarge({ bytesMax, name }: BodyLimit, when = ""): LogError {
  return new LogError("MESSAGE_TOO_LARGE", `The body${when} is over the limit of ${bytesMax} bytes (${name})`);
}

/** The type in a `Content-Type` header, in lower case and without its parameters. */
export const mediaTypeOf = (header: string | null): string => (header?.split(";")[0] ?? "").trim().toLowerCase();

/** The body's bytes, after gzip. It never holds more than the limit, before or after. */
export async function readBody(request: Request, limit = requestLimit): Promise<Buffer> {
  const coding = request.headers.get("content-encoding")?.trim().toLowerCase() || "identity";
  if (!["identity", "gzip", "x-gzip"].includes(coding)) {
    throw invalid(`The Content-Encoding ${quote(coding)} is not supported; use gzip or none`);
  }
  const declared = request.headers.get("content-length");
  if (Number(declared) > limit.bytesMax) throw tooLarge(limit);
  const reading = declared === null ? readChunks(request, limit.bytesMax) : readWhole(request);
  const bytes = await reading.catch(() => {
    throw invalid("The connection ended before the body did");
  });
  if (bytes.length > limit.bytesMax) throw tooLarge(limit);
  return coding === "identity" ? bytes : gunzip(bytes, limit);
}

const readWhole = async (request: Request) => Buffer.from(await request.arrayBuffer());

/** Stops at the first chunk past the limit. The rest is left unread, not cancelled, so that the refusal can be sent. */
async function readChunks(request: Request, bytesMax: number): Promise<Buffer> {
  const chunks: Uint8Array[] = [];
  let bytes = 0;
  for await (const chunk of request.body?.values({ preventCancel: true }) ?? []) {
    chunks.push(chunk);
    bytes += chunk.length;
    if (bytes > bytesMax) break;
  }
  return Buffer.concat(chunks);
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

export function lineAt(body: Buffer, position: number): number {
  let line = 1;
  for (let at = 0; at < position; at++) if (body[at] === 0x0a) line++;
  return line;
}

export function invalidJson(body: Buffer, { message, position }: JsonFault, subject = "The body"): LogError {
  return invalid(`${subject} is not valid JSON: ${message}, on line ${lineAt(body, position)} (byte ${position})`);
}

/** An empty body reads as `{}`. */
export async function readJson(request: Request): Promise<unknown> {
  const body = asUtf8(await readBody(request));
  const scanner = new JsonScanner(body);
  if (scanner.atEnd()) return {};
  try {
    scanner.skipValue();
    scanner.expectEnd();
  } catch (error) {
    throw error instanceof JsonFault ? invalidJson(body, error) : error;
  }
  return JSON.parse(body.toString());
}
