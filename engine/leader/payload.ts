import { LogError } from "../../shared/errors.ts";
import { shortHash } from "../../shared/hash.ts";
import { type AdmittedBatch, admitBatch, admitBatches } from "../../shared/kafka/admit.ts";
import { encodeBatch, joinBatches, recompress, stampBatch, withLogAppendTime } from "../../shared/kafka/batch.ts";
import { belongsToTransaction, noTimestamp, producerOf, splitBatches } from "../../shared/kafka/batch-header.ts";
import { copyOf } from "../../shared/kafka/bytes.ts";
import { type Batch, BatchTooLarge, type Codec, CorruptData, type NewRecord } from "../../shared/kafka/record.ts";
import { limits, mebibyte } from "../../shared/limits.ts";
import type { Sequence } from "../../shared/protocol/claims.ts";
import type { Payload } from "../../shared/protocol/produce.ts";
import { isCompacted, type TopicConfig } from "../../shared/protocol/topic.ts";
import { textBytesOf } from "./record-size.ts";

export type SentRecord = Omit<NewRecord, "timestamp"> & Readonly<{ timestamp?: number | undefined }>;

/** Kafka's protocol has a code of its own for this. */
export class InvalidTimestamp extends LogError {}

const digestLength = 8;
/** Room for a batch's header and a codec's framing around one record of the largest size. */
const batchFramingBytes = 64 * 1024;
/** What `compression.type=producer` means for records that arrive with no codec of their own. */
const defaultCodec: Codec = "zstd";
/** Below this a codec's framing eats most of what it saves. */
const compressFromBytes = 1024;
/** A batch that keeps more of its size than this is not worth decompressing on every read. */
const compressedShareMax = 0.9;
/** A batch that is this much of its request is not worth copying out of it. */
const ownShareMin = 0.9;

export function payloadOfRecords(config: TopicConfig, records: readonly SentRecord[], now: number): Payload {
  const contentBytes = checkRecords(config, records);
  checkTimestamps(config, records, now);
  const timed = records.map(({ key, value, headers, timestamp = now }) => ({ key, value, headers, timestamp }));
  const logAppendTime = config["message.timestamp.type"] === "LogAppendTime" ? now : undefined;
  const encode = (codec: Codec) => encodeBatch(timed, { codec, logAppendTime });
  const codec = config["compression.type"];
  const batch = codec === "producer" ? encodeSensibly(encode, contentBytes, records.length) : encode(codec);
  return payloadOf([batch], digestOf(records));
}

export function payloadOfBatches(config: TopicConfig, bytes: Uint8Array, now: number): Payload {
  const admitted = refusing("CORRUPT_MESSAGE", () => admitBatches(bytes));
  const sent = admitted.flatMap(({ records }) => records);
  checkRecords(config, sent);
  checkTimestamps(config, sent, now);
  return payloadOf(asStored(config, admitted, now), shortHash(digestLength, bytes));
}

/** What a Kafka producer sends for one partition: exactly one batch, which may carry a sequence. */
export function admitProducerBatch(config: TopicConfig, bytes: Uint8Array, now: number) {
  // Clients send a corrupt batch again, which helps only with what the CRC catches.
  const [batch, ...others] = refusing("CORRUPT_MESSAGE", () => splitBatches(bytes));
  if (!batch || others.length > 0)
    throw new LogError("INVALID_RECORD", "A partition takes exactly one batch a request");
  const admitted = refusing("INVALID_RECORD", () => admitBatch(batch));
  const recordBytesMax = config["max.message.bytes"];
  checkEachRecord(config, admitted.records, recordBytesMax);
  checkTimestamps(config, admitted.records, now);
  // Only a token's claim has a digest.
  const payload = payloadOf(
    asStored(config, [admitted], now),
    "",
    Math.max(limits.storedBatchBytesMax, recordBytesMax + batchFramingBytes),
  );
  // A view would keep the whole request in memory for as long as the batch is cached.
  const isPartOfRequest = payload.bytes.buffer === bytes.buffer && bytes.length < ownShareMin * bytes.buffer.byteLength;
  return {
    payload: isPartOfRequest ? { ...payload, bytes: copyOf(payload.bytes) } : payload,
    sequence: sequenceOf(batch),
    isTransactional: belongsToTransaction(batch),
    logAppendTime: config["message.timestamp.type"] === "LogAppendTime" ? now : undefined,
  };
}

function sequenceOf(batch: Batch): Sequence | undefined {
  const sequence = producerOf(batch);
  if (sequence.producerId === -1) return undefined;
  if (Object.values(sequence).every((field) => Number.isSafeInteger(field) && field >= 0)) return sequence;
  throw new LogError("INVALID_RECORD", "A producer's id, epoch and sequence must be from 0 to 2^53 - 1");
}

/** In the topic's codec and with its kind of timestamp, at offsets counted from 0. */
function asStored(config: TopicConfig, admitted: readonly AdmittedBatch[], now: number): Batch[] {
  const codec = config["compression.type"];
  const stampsTime = config["message.timestamp.type"] === "LogAppendTime";
  let offset = 0;
  return admitted.map(({ batch, records }) => {
    const coded = codec === "producer" || codec === batch.codec ? batch : recompress(batch, records, codec);
    const placed = stampBatch(stampsTime ? withLogAppendTime(coded, now) : coded, offset, 0);
    offset = placed.endOffset;
    return placed;
  });
}

/** Refuses what the topic may not hold, naming the record by its place. Returns the bytes of content. */
export function checkRecords(config: TopicConfig, records: readonly SentRecord[]): number {
  checkRecordCount(records.length);
  return checkEachRecord(config, records, Math.min(config["max.message.bytes"], limits.recordBytesMax));
}

function checkEachRecord(config: TopicConfig, records: readonly SentRecord[], bytesMax: number): number {
  const limit = bytesMax === config["max.message.bytes"] ? "max.message.bytes" : "the limit over HTTP";
  const needsKey = isCompacted(config);
  let total = 0;
  for (const [index, record] of records.entries()) {
    if (needsKey && record.key === null) {
      throw new LogError("INVALID_RECORD", `records[${index}] has no key, which a compacted topic needs`);
    }
    const bytes = sizeOf(record);
    if (bytes > bytesMax) throw tooLarge(`records[${index}] has ${bytes} bytes, and ${limit} is ${bytesMax}`);
    if (
      record.headers.length > 0 &&
      bytesMax <= limits.recordBytesMax &&
      textBytesOf(record) > limits.recordTextBytesMax
    ) {
      throw tooLarge(
        `records[${index}] with its ${record.headers.length} headers would pass the ${limits.recordTextBytesMax} bytes that a fetch can return`,
      );
    }
    total += bytes;
  }
  return total;
}

/** As in Kafka, the limits apply neither to a missing timestamp nor to one that the log will replace. */
export function checkTimestamps(config: TopicConfig, records: readonly SentRecord[], now: number): void {
  if (config["message.timestamp.type"] === "LogAppendTime") return;
  const [beforeMs, afterMs] = [config["message.timestamp.before.max.ms"], config["message.timestamp.after.max.ms"]];
  for (const [index, { timestamp }] of records.entries()) {
    if (timestamp === undefined || timestamp === noTimestamp) continue;
    const distanceMs = Math.min(Math.abs(timestamp - now), Number.MAX_SAFE_INTEGER);
    if (distanceMs <= (timestamp < now ? beforeMs : afterMs)) continue;
    const side = timestamp < now ? "before" : "after";
    const setting = `message.timestamp.${side}.max.ms` as const;
    throw new InvalidTimestamp(
      "INVALID_RECORD",
      `records[${index}] has the timestamp ${timestamp}, which is ${distanceMs} ms ${side} the server's time, and ${setting} is ${config[setting]}`,
    );
  }
}

export function checkRecordCount(count: number): void {
  if (count === 0) throw new LogError("INVALID_REQUEST", "The list of records is empty; send at least one");
  if (count > limits.recordsPerRequestMax) {
    throw tooLarge(`A request may hold at most ${limits.recordsPerRequestMax} records`);
  }
}

/** Every field's length goes in beside its bytes, so that no two lists of records read the same. */
export function digestOf(records: readonly SentRecord[]): string {
  const shape: (string | number | undefined)[] = [];
  const content: Uint8Array[] = [];
  const add = (bytes: Uint8Array | null) => {
    shape.push(bytes?.length);
    if (bytes) content.push(bytes);
  };
  for (const { key, value, headers, timestamp } of records) {
    shape.push(timestamp, headers.length);
    add(key);
    add(value);
    for (const header of headers) {
      shape.push(header.key);
      add(header.value);
    }
  }
  return shortHash(digestLength, JSON.stringify(shape), Buffer.concat(content));
}

const tooLarge = (detail: string) => new LogError("MESSAGE_TOO_LARGE", detail);

function sizeOf({ key, value, headers }: SentRecord): number {
  let bytes = (key?.length ?? 0) + (value?.length ?? 0);
  for (const header of headers) bytes += Buffer.byteLength(header.key) + (header.value?.length ?? 0);
  return bytes;
}

function encodeSensibly(encode: (codec: Codec) => Batch, contentBytes: number, count: number): Batch {
  if (contentBytes < compressFromBytes) return encode("uncompressed");
  const compressed = encode(defaultCodec);
  const framingBytesMin = 7 * count;
  return compressed.bytes.length <= (contentBytes + framingBytesMin) * compressedShareMax
    ? compressed
    : encode("uncompressed");
}

function refusing<T>(code: "CORRUPT_MESSAGE" | "INVALID_RECORD", read: () => T): T {
  try {
    return read();
  } catch (error) {
    if (!(error instanceof CorruptData)) throw error;
    throw new LogError(error instanceof BatchTooLarge ? "MESSAGE_TOO_LARGE" : code, error.message);
  }
}

function payloadOf(batches: readonly Batch[], digest: string, bytesMax: number = limits.storedBatchBytesMax): Payload {
  const bytes = joinBatches(batches);
  if (bytes.length > bytesMax) {
    const limit = `${bytesMax} (${Math.floor(bytesMax / mebibyte)} MiB)`;
    throw tooLarge(`The stored batch would have ${bytes.length} bytes, and the limit is ${limit}`);
  }
  return {
    bytes,
    count: batches.reduce((sum, batch) => sum + batch.count, 0),
    maxTimestamp: batches.reduce((latest, batch) => Math.max(latest, batch.maxTimestamp), -1),
    digest,
  };
}
