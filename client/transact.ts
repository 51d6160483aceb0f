import { limits } from "../shared/limits.ts";
import { byteLength } from "./bytes.ts";
import { check, described, isObject, list, text } from "./checks.ts";
import { CairnlogError } from "./errors.ts";
import { stringifyJson } from "./json.ts";
import { type ProduceOptions, produceCall, unconfirmed } from "./produce.ts";
import { encodeRecord, type ProducerRecord } from "./producer-record.ts";
import type { Transport } from "./transport.ts";
import type { Position, TopicPartition } from "./types.ts";

export type OutputRecord = ProducerRecord & Readonly<{ topic: string }>;

/** The group's offset must still be `from`, and becomes `offset`. */
export type ConsumedOffset = Position & Readonly<{ from: number }>;

export type TransactionRequest = Readonly<{
  records?: readonly OutputRecord[];
  /** Without `memberId`, the group must have no members. */
  group?: Readonly<{ name: string; memberId?: string; offsets: readonly ConsumedOffset[] }>;
}>;

export type TransactOptions = Omit<ProduceOptions, "acks" | "idempotent">;

export type Transacted = Readonly<{
  /** Where the records went. Within a partition they keep their order. */
  partitions: readonly (TopicPartition & Readonly<{ baseOffset: number; count: number }>)[];
  /** Whether an earlier request with the same key had committed it. */
  duplicate: boolean;
}>;

export async function transact(
  transport: Transport,
  { records = [], group }: TransactionRequest,
  options: TransactOptions,
): Promise<Transacted> {
  const encoded = Array.from(check("records", records, list), encodeOutput);
  const json = `{"records":[${encoded.join()}],"group":${stringifyJson(group ?? null)}}`;
  if (encoded.length > limits.recordsPerRequestMax || byteLength(json) > limits.requestBytesMax) {
    const size = `The transaction has ${encoded.length} records in ${byteLength(json)} bytes`;
    const most = `${limits.recordsPerRequestMax} in ${limits.requestBytesMax}`;
    throw new CairnlogError("MESSAGE_TOO_LARGE", `${size}, and may have ${most}. In process(), lower maxRecords.`);
  }
  const answer = await transport.request<Transacted>(await produceCall("/v1/transactions", json, options), options);
  if (!Array.isArray(answer.partitions)) throw unconfirmed();
  return answer;
}

function encodeOutput(output: OutputRecord): string {
  if (!isObject(output)) {
    throw new CairnlogError(
      "INVALID_RECORD",
      `A record must be an object such as { topic, value }, not ${described(output)}.`,
    );
  }
  const { topic, ...record } = output;
  // A record that was read names the partition that it came from, which means nothing in another topic.
  const { json } = encodeRecord(record, !("offset" in record));
  return `{"topic":${JSON.stringify(check("A record's topic", topic, text))},${json.slice(1)}`;
}
