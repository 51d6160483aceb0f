import { crc32c } from "../../kafka/crc32c.ts";
import { CorruptData } from "../../kafka/record.ts";
import { type Context, objectsOf } from "../../ports/context.ts";
import type { BrokerId } from "../../protocol/head.ts";
import type { Canary } from "../../protocol/restore-guard.ts";
import type { Topic } from "../../protocol/topic.ts";
import { checkFormat, formats, type StoredKind } from "../format.ts";
import { decodeCanary, encodeCanary, type StoredCanary } from "../stored-names.ts";
import { canaryKey, descriptionKey } from "./object-keys.ts";

// Our own objects are JSON, laid out so that the checksum covers the version and the body as bytes:
// {"crc32c":"1a2b3c4d","format":1,"body":...}

const opening = (checked: Uint8Array): string => `{"crc32c":"${crc32c(checked).toString(16).padStart(8, "0")}",`;
const openingBytes = 21;

export function encodeDocument(kind: StoredKind, body: object, format: number = formats[kind]): Uint8Array {
  const checked = Buffer.from(`"format":${format},"body":${JSON.stringify(body)}}`);
  return Buffer.concat([Buffer.from(opening(checked)), checked]);
}

/** The body as the shape that its writer gave it. A newer format is refused, but not as damage. */
export function decodeDocument<Body>(kind: StoredKind, bytes: Uint8Array): Body {
  const text = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString();
  if (!text.startsWith(opening(bytes.subarray(openingBytes)))) throw new CorruptData("its checksum does not match");
  let document: Readonly<{ format: number; body: Body }>;
  try {
    document = JSON.parse(text);
  } catch {
    throw new CorruptData("it is not JSON");
  }
  checkFormat(kind, document.format);
  return document.body;
}

/** Undefined for an object that is missing or corrupt. */
export function ifSound<T>(bytes: Uint8Array | undefined, parse: (bytes: Uint8Array) => T): T | undefined {
  try {
    return bytes && parse(bytes);
  } catch (error) {
    if (error instanceof CorruptData) return undefined;
    throw error;
  }
}

/** Undefined when the broker's canary object is missing or corrupt. */
export async function readCanary(ctx: Context, broker: BrokerId): Promise<Canary | undefined> {
  const bytes = await objectsOf(ctx, broker).get(canaryKey);
  return ifSound(bytes, (sound) => decodeCanary(decodeDocument<StoredCanary>("canary", sound)));
}

export function putCanary(ctx: Context, broker: BrokerId, canary: Canary): Promise<void> {
  return objectsOf(ctx, broker).put(canaryKey, encodeDocument("canary", encodeCanary(canary)));
}

/** Keeps a topic's settings beside its replicas, so that a bucket can be read without the table. */
export function putDescription(ctx: Context, broker: BrokerId, topic: Topic): Promise<void> {
  const { unfinished, ...settled } = topic;
  const partitionCount = topic.partitionCount + (unfinished?.newPartitions.length ?? 0);
  const key = descriptionKey({ topic: topic.name, topicId: topic.id });
  return objectsOf(ctx, broker).put(key, encodeDocument("topic description", { ...settled, partitionCount }));
}
