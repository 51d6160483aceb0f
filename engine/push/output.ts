// A handler's return value, committed together with its offset.
import { asLogError, type ErrorCode, LogError, quote } from "../../shared/errors.ts";
import { limits } from "../../shared/limits.ts";
import type { Context } from "../../shared/ports/context.ts";
import type { Cursor, Position } from "../../shared/protocol/groups/cursor.ts";
import type { Group } from "../../shared/protocol/groups/group.ts";
import { textOf } from "../../shared/text/decode.ts";
import { invalidJson } from "../../shared/text/json-errors.ts";
import { JsonFault, JsonScanner } from "../../shared/text/json-scanner.ts";
import { type AddressedRecord, type Encoding, RecordFault, readAddressedRecords } from "../records/json-record.ts";
import { nameFor, type TransactRequest, transact } from "../transactions/one-request.ts";
import { batchesOf } from "../transactions/records.ts";

export type Output = Readonly<{ batches: TransactRequest["batches"] }> | Readonly<{ refusal: string }>;

/** The handler's own mistakes. Any other error, such as a topic that does not exist yet, makes no record poison. */
const mistakes: readonly ErrorCode[] = ["INVALID_REQUEST", "INVALID_RECORD", "MESSAGE_TOO_LARGE"];

const commitMsMax = 12_000;
const nodeBuffer = '{"type":"Buffer","data":[';

/** A list of records, each with one of `topics`. Null, or nothing, is an empty list. */
export async function outputOf(ctx: Context, topics: readonly string[], result: Uint8Array): Promise<Output> {
  try {
    const records = readResult(Buffer.from(result));
    const stray = records.find(({ topic }) => !topics.includes(topic));
    if (stray) throw new LogError("INVALID_RECORD", `the topic ${quote(stray.topic)} is not one of its outputTopics`);
    return { batches: await batchesOf(ctx, records) };
  } catch (thrown) {
    const error = asLogError(thrown);
    const namesNoPartition = error.code === "UNKNOWN_TOPIC_OR_PARTITION" && error.facts.partition !== undefined;
    if (!mistakes.includes(error.code) && !namesNoPartition) throw error;
    return { refusal: `The handler's return value was refused: ${error.message}` };
  }
}

function readResult(text: Buffer): AddressedRecord[] {
  if (text.length > limits.requestBytesMax) {
    throw new LogError("MESSAGE_TOO_LARGE", `it has ${text.length} bytes, and the limit is ${limits.requestBytesMax}`);
  }
  const scanner = new JsonScanner(text);
  const kind = scanner.nextKind();
  if (scanner.atEnd() || kind === "null") return [];
  if (kind !== "array")
    throw new LogError("INVALID_REQUEST", 'it must be a list such as [{"topic": "NAME", "value": 1}]');
  try {
    const records = readAddressedRecords(scanner, text, encodingFor);
    scanner.expectEnd();
    return records;
  } catch (error) {
    throw error instanceof JsonFault ? invalidJson(text, error, "it") : error;
  }
}

/** As in the client, a string is stored as its text and anything else as JSON. */
function encodingFor(value: Uint8Array): Encoding {
  if (textOf(value.subarray(0, nodeBuffer.length)) === nodeBuffer) {
    throw new RecordFault('has a Buffer as its value; return it in base64, with encoding: "base64"');
  }
  return new JsonScanner(value).nextKind() === "string" ? "utf8" : "json";
}

/** Writes the batches and moves the cursor to `next`, if the cursor is still as the run last saw it. */
export async function commitOutput(
  ctx: Context,
  { group, cursor: seen, next }: Readonly<{ group: Group; cursor: Cursor; next: Position }>,
  batches: TransactRequest["batches"],
): Promise<void> {
  function check({ owner, resetCount }: Cursor): void {
    if (owner === seen.owner && resetCount === seen.resetCount) return;
    throw new LogError("FENCED_MEMBER", "another run has taken the partition, or the group has been reset");
  }
  const offset = { group, id: seen.id, from: seen.committed?.offset ?? 0, position: next, check };
  // A name made from the offsets would replay an old outcome after a rewind.
  const name = nameFor("push", ctx.random.text(22));
  await transact(ctx, { name, digest: "", batches, offsets: [offset], timeoutMs: commitMsMax });
}
