// Requests and responses as they travel: a four-byte size, a header and a body.
import { allocate, writeInt32 } from "../bytes.ts";
import { ApiVersions } from "./apis.ts";
import { Reader } from "./reader.ts";
import { type Api, type Decoded, type Encodable, isFlexible, type RequestOf, type ResponseOf } from "./schema.ts";
import { sizeOf, Writer } from "./writer.ts";

/** The part that every version shares. Its client id is never a compact string. */
const requestHeader = {
  apiKey: { type: "int16" },
  version: { type: "int16" },
  correlationId: { type: "int32" },
  clientId: { nullableSince: 0, type: "string" },
} as const;

export type RequestHeader = Decoded<typeof requestHeader>;

/** `reader` is at the start of a frame, after its size. */
export function readRequestHeader(reader: Reader): RequestHeader {
  return reader.struct(requestHeader, 0, false);
}

/** Reads on from `readRequestHeader`. Like Kafka, it ignores bytes after the last field. */
export function readRequestBody<A extends Api>(reader: Reader, api: A, version: number): RequestOf<A> {
  const flexible = isFlexible(api, version);
  if (flexible) reader.taggedFields();
  return reader.struct<A["request"]>(api.request, version, flexible);
}

export function encodeResponse<A extends Api>(
  api: A,
  { version, correlationId }: Pick<RequestHeader, "version" | "correlationId">,
  response: ResponseOf<A>,
): Uint8Array[] {
  const writer = new Writer();
  writer.int32(correlationId);
  if (responseHeaderHasTags(api, version)) writer.varint(0);
  writer.struct<A["response"]>(api.response, response, version, isFlexible(api, version));
  return framed(writer.finish());
}

export function encodeRequest<A extends Api>(
  api: A,
  header: Omit<RequestHeader, "apiKey">,
  request: Encodable<A["request"]>,
): Uint8Array[] {
  const flexible = isFlexible(api, header.version);
  const writer = new Writer();
  writer.struct(requestHeader, { ...header, apiKey: api.key }, 0, false);
  if (flexible) writer.varint(0);
  writer.struct<A["request"]>(api.request, request, header.version, flexible);
  return framed(writer.finish());
}

/** `frame` is without its size. */
export function decodeResponse<A extends Api>(
  api: A,
  version: number,
  frame: Uint8Array,
): { correlationId: number; response: Decoded<A["response"]> } {
  const reader = new Reader(frame);
  const correlationId = reader.int32();
  if (responseHeaderHasTags(api, version)) reader.taggedFields();
  return { correlationId, response: reader.struct<A["response"]>(api.response, version, isFlexible(api, version)) };
}

export function framed(chunks: readonly Uint8Array[]): Uint8Array[] {
  const size = allocate(4);
  writeInt32(size, 0, sizeOf(chunks));
  return [size, ...chunks];
}

/** A client reads the answer to ApiVersions before it knows what the server speaks, so that header never changes. */
function responseHeaderHasTags(api: Api, version: number): boolean {
  return api.key !== ApiVersions.key && isFlexible(api, version);
}
