import { decodeRecords, splitBatches } from "../../../shared/kafka/batch.ts";
import type { LogRecord } from "../../../shared/kafka/record.ts";
import type { Replica } from "../../../shared/protocol/head.ts";
import type { Segment } from "../../../shared/protocol/segment.ts";
import type { AbortedTransaction } from "../../../shared/protocol/stability.ts";
import { type TrueLog, textOf } from "./true-log.ts";
import { isVisible, markerOf } from "./true-transactions.ts";
import { Violation } from "./violation.ts";

type SegmentFile = Readonly<{ segment: Segment; bytes: Uint8Array; aborted: readonly AbortedTransaction[] }>;

/** The offsets that still have their record, found true while the log had been cut `cuts` times. */
type Contents = Readonly<{ bytes: Uint8Array; cuts: number; offsets: readonly number[] }>;

export function sameBytes(a: Uint8Array | null, b: Uint8Array | null): boolean {
  if (a === b) return true;
  if (!a || !b || a.length !== b.length) return false;
  for (let index = 0; index < a.length; index++) if (a[index] !== b[index]) return false;
  return true;
}

const sameRecord = (a: LogRecord, b: LogRecord): boolean =>
  a.timestamp === b.timestamp &&
  sameBytes(a.key, b.key) &&
  sameBytes(a.value, b.value) &&
  a.headers.length === b.headers.length &&
  a.headers.every(({ key, value }, at) => key === b.headers[at]?.key && sameBytes(value, b.headers[at].value));

/** Holds a replica's segments against what was appended. Copies of one segment are opened only once. */
export class SegmentContents {
  readonly #byOrigin = new Map<string, Contents>();

  check(log: TrueLog, replica: Replica, files: readonly SegmentFile[], compacted: boolean): void {
    const name = `replica ${replica.broker} of ${log.name}`;
    const { logStart } = log.head;
    let covered = logStart;
    const offsets: number[] = [];
    for (const file of files) {
      const { baseOffset, endOffset } = file.segment;
      if (Math.max(baseOffset, logStart) !== covered) throw new Violation("P4", `${name} has no segment at ${covered}`);
      covered = endOffset;
      for (const offset of this.#offsetsIn(log, file, name)) if (offset >= logStart) offsets.push(offset);
    }
    if (covered !== replica.sealedEnd) {
      throw new Violation("P4", `the segments of ${name} end at ${covered}, not at ${replica.sealedEnd}`);
    }
    if (log.head.stability) checkTransactions(log, name, files, offsets);
    if (offsets.length === covered - logStart) return;
    if (!compacted) throw new Violation("P5", `the segments of ${name} have a hole`);
    checkCompaction(log, name, offsets, covered);
  }

  #offsetsIn(log: TrueLog, { segment, bytes }: SegmentFile, name: string): readonly number[] {
    const known = this.#byOrigin.get(segment.origin);
    if (known?.cuts === log.cuts.length && sameBytes(known.bytes, bytes)) return known.offsets;
    const offsets: number[] = [];
    for (const batch of splitBatches(bytes)) {
      for (const record of decodeRecords(batch)) {
        const { offset } = record;
        const truth = log.recordAt(offset);
        const isInOrder = offset > (offsets.at(-1) ?? segment.baseOffset - 1) && offset < segment.endOffset;
        const epoch = log.entries[log.indexAt(offset)]?.epoch;
        if (!truth || !isInOrder || !sameRecord(record, truth) || batch.leaderEpoch !== epoch) {
          throw new Violation("P4", `segment ${segment.id} of ${name} has the wrong record at offset ${offset}`);
        }
        offsets.push(offset);
      }
    }
    this.#byOrigin.set(segment.origin, { bytes, cuts: log.cuts.length, offsets });
    return offsets;
  }
}

/** P7: the indexes cover each aborted record whose marker is sealed, and no other. The last segment names the rest. */
function checkTransactions(
  log: TrueLog,
  name: string,
  files: readonly SegmentFile[],
  offsets: readonly number[],
): void {
  const aborted = files.flatMap((file) => file.aborted);
  const { endOffset = 0, open = [] } = files.at(-1)?.segment ?? {};
  for (const offset of offsets) {
    const part = log.partAt(offset);
    if (!part || part.outcome || offset < log.head.visibleStart) continue;
    const marker = markerOf(part.transaction);
    const hasBegun = (each: Pick<AbortedTransaction, "producerId" | "firstOffset">) =>
      each.producerId === part.transaction.producerId && each.firstOffset <= offset;
    const isIndexed = aborted.some((each) => hasBegun(each) && offset < each.lastOffset);
    const stored = isIndexed ? "abort" : open.some(hasBegun) ? "open" : "commit";
    const truth = marker && marker.offset < endOffset ? marker.outcome : "open";
    if (stored !== truth) throw new Violation("P7", `${name} says ${stored} of offset ${offset}, and not ${truth}`);
  }
}

/** A key's last record stays, unless it is a tombstone, and then no earlier value of that key does. */
function checkCompaction(log: TrueLog, name: string, offsets: readonly number[], end: number): void {
  const lastValueAt = new Map<string, number>();
  let kept = 0;
  for (let offset = log.head.logStart; offset < end; offset++) {
    const record = log.recordAt(offset) as LogRecord;
    const key = textOf(record.key);
    const part = log.partAt(offset);
    if (offsets[kept] === offset) {
      kept++;
      if (!isVisible(part)) continue;
      if (record.value === null) lastValueAt.delete(key);
      else if (offset >= log.head.visibleStart) lastValueAt.set(key, offset);
      continue;
    }
    if (offset < log.head.visibleStart || log.isSuperseded(key, offset)) continue;
    if (part?.outcome || part?.transaction.markers.some(({ outcome }) => outcome === "abort")) continue;
    if (record.value !== null) {
      throw new Violation("P1", `${name} has lost the last record of key ${key}, at offset ${offset}`);
    }
    if (lastValueAt.has(key)) {
      const detail = `${name} has key ${key} at offset ${lastValueAt.get(key)} without its tombstone at ${offset}`;
      throw new Violation("deleted key came back", detail);
    }
  }
}
