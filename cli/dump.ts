import { open, readFile, stat } from "node:fs/promises";
import { basename, dirname, extname, resolve } from "node:path";
import { decodeRecords, splitBatches } from "../shared/kafka/batch.ts";
import { batchHeaderBytes } from "../shared/kafka/batch-header.ts";
import { readOffsetIndex, readTimeIndex } from "../shared/kafka/indexes.ts";
import { type Batch, CorruptData, type LogRecord } from "../shared/kafka/record.ts";
import { parsePackHeader } from "../shared/store/objects/packs.ts";
import { recordLine } from "./record-line.ts";
import type { Session } from "./session.ts";
import { counted, escapeControlsInJson, printable } from "./text.ts";
import { reasonOf, systemCodeOf, UserError } from "./user-error.ts";

/** A batch starts with its offset and then the length of the rest. */
const lengthAt = 8;
const lengthEnd = 12;
/** Far above any batch that cairnlog writes. It keeps a damaged length from filling memory. */
const batchBytesMax = 64 * 1024 * 1024;

/** One bad file does not hide the others. */
export async function dumpFiles(session: Session, files: readonly string[], withRecords: boolean): Promise<void> {
  let failures = 0;
  for (const file of files) {
    try {
      await dumpFile(session, file, withRecords);
    } catch (error) {
      const aboutFile = error instanceof CorruptData || error instanceof UserError || systemCodeOf(error);
      if (!aboutFile || Object(error).syscall === "write") throw error;
      session.tell(`${file}: ${reasonOf(error)}`);
      failures++;
    }
  }
  if (failures > 0)
    throw new UserError(`${failures} of ${counted(files.length, "file")} could not be read to the end.`);
}

async function dumpFile(session: Session, file: string, withRecords: boolean): Promise<void> {
  // An active object is batches too, which have no offsets yet.
  const folder = basename(dirname(resolve(file)));
  const kind = folder === "active" ? ".log" : extname(file).toLowerCase();
  const isPack = folder === "packs" && kind === "";
  if (!isPack && ![".log", ".index", ".timeindex"].includes(kind))
    throw new UserError("it is not a .log, .index or .timeindex file, nor in a folder named active or packs");
  if (!session.flags.json) await session.print(`Dumping ${file}`);
  if (isPack) return dumpPack(session, file, withRecords);
  if (kind === ".log") {
    for await (const found of batchesIn(file)) await printBatch(session, file, found, withRecords);
    return;
  }
  const [baseOffset] = /^\d{20}(?!\d)/.exec(basename(file)) ?? [];
  if (!baseOffset) throw new UserError("an index counts from the 20-digit offset in its name, and this has none");
  const read = kind === ".index" ? readOffsetIndex : readTimeIndex;
  for (const entry of read(await readFile(file), Number(baseOffset))) {
    await (session.flags.json ? session.printJson({ file, ...entry }) : session.print(labelled(entry)));
  }
}

/** Slices are independent, so a damaged one does not hide the others. */
async function dumpPack(session: Session, file: string, withRecords: boolean): Promise<void> {
  const { size } = await stat(file);
  if (size > batchBytesMax) throw new UserError("it is too large to be a pack");
  let damage: CorruptData | undefined;
  for (const { topicId, partition, position, length } of parsePackHeader(await readFile(file)).slices) {
    try {
      for await (const found of batchesIn(file, position, position + length))
        await printBatch(session, file, { ...found, slice: { topicId, partition } }, withRecords);
    } catch (error) {
      if (!(error instanceof CorruptData)) throw error;
      damage ??= error;
    }
    if (position + length > size) damage ??= new CorruptData(`at byte ${size}: the pack is cut short`);
  }
  if (damage) throw damage;
}

type Found = Readonly<{
  position: number;
  batch: Batch;
  records: readonly LogRecord[];
  slice?: Readonly<{ topicId: string; partition: number }>;
}>;

async function* batchesIn(file: string, from = 0, end = Number.POSITIVE_INFINITY): AsyncGenerator<Found, void> {
  const handle = await open(file);
  const read = async (position: number, wanted: number) => {
    const length = Math.min(wanted, end - position);
    const { buffer, bytesRead } = await handle.read(Buffer.allocUnsafe(length), 0, length, position);
    return buffer.subarray(0, bytesRead);
  };
  let position = from;
  try {
    for (let start = await read(from, lengthEnd); start.length > 0; start = await read(position, lengthEnd)) {
      const stated = start.length === lengthEnd ? lengthEnd + start.readInt32BE(lengthAt) : 0;
      const bytes = await read(position, Math.min(Math.max(stated, batchHeaderBytes), batchBytesMax));
      for (const batch of splitBatches(bytes)) yield { position, batch, records: decodeRecords(batch) };
      position += bytes.length;
    }
  } catch (error) {
    if (!(error instanceof CorruptData)) throw error;
    throw new CorruptData(`at byte ${position}: ${error.message.replace(" at byte 0", "")}`);
  } finally {
    await handle.close();
  }
}

function printBatch(session: Session, file: string, found: Found, withRecords: boolean): Promise<void> {
  const { position, batch } = found;
  const records = withRecords ? found.records : [];
  const header = {
    ...found.slice,
    baseOffset: batch.baseOffset,
    lastOffset: batch.endOffset - 1,
    count: batch.count,
    leaderEpoch: batch.leaderEpoch,
    position,
    size: batch.bytes.length,
    codec: batch.codec,
    timestampType: batch.logAppendTime ? "LogAppendTime" : "CreateTime",
    maxTimestamp: batch.maxTimestamp,
    ...(batch.deleteHorizon !== null && { deleteHorizon: batch.deleteHorizon }),
  };
  if (!session.flags.json) return session.print([labelled(header), ...records.map(describe)]);
  const list = withRecords ? `,"records":[${records.map(recordLine).join(",")}]` : "";
  const json = `${JSON.stringify({ file, ...header }).slice(0, -1)}${list}}\n`;
  return session.write(session.io.stdout.isTTY ? escapeControlsInJson(json) : json);
}

function describe({ offset, timestamp, key, value, headers }: LogRecord): string {
  const shown = (bytes: Uint8Array | null) => (bytes ? printable(bytes) : "null");
  const pairs = headers.map((header) => `${header.key}=${shown(header.value)}`);
  return `| ${labelled({ offset, timestamp, key: shown(key), headers: `[${pairs.join(", ")}]`, value: shown(value) })}`;
}

const labelled = (fields: object) =>
  Object.entries(fields)
    .map(([name, value]) => `${name}: ${value}`)
    .join(" ");
