import { decodeRecords } from "../../shared/kafka/batch.ts";
import type { Batch, LogRecord } from "../../shared/kafka/record.ts";
import { mebibyte } from "../../shared/limits.ts";
import type { Context } from "../../shared/ports/context.ts";
import type { BrokerId, Head, PartitionId } from "../../shared/protocol/head.ts";
import { type Isolation, readableEnd } from "../../shared/protocol/stability.ts";
import type { ReplicaView } from "../../shared/store/objects/replica-objects.ts";
import { Deadline, timedOut } from "../../shared/waiting.ts";
import { readAnywhere, readOrder, withFreshHead } from "../replicas/failover-read.ts";
import { startBefore } from "../replicas/read-replica.ts";
import { noReplicaAnswered, readMsMax, readWithAborted, requireReplica } from "./fetch.ts";
import { hiddenBy } from "./isolation.ts";

const scanMsMax = 5_000;
const scanBytesMax = 64 * mebibyte;
const scanStepsMax = 256;
const stepBytesMax = 4 * mebibyte;
const stepRecordsMax = 1 << 20;

/** The work that one request may do, over all the partitions that it scans. */
export class ScanBudget {
  readonly #time: Deadline;
  readonly #signal: AbortSignal | undefined;
  #steps = 0;
  #bytes = 0;

  constructor(ctx: Context, signal?: AbortSignal) {
    this.#time = new Deadline(ctx.clock, scanMsMax);
    this.#signal = signal;
  }

  /** Never before the first step, so that every request moves its cursor. */
  get isSpent(): boolean {
    if (this.#steps === 0) return false;
    return this.#steps >= scanStepsMax || this.#bytes >= scanBytesMax || this.#time.passed || !!this.#signal?.aborted;
  }

  spend(batches: readonly Batch[]): void {
    this.#steps++;
    for (const batch of batches) this.#bytes += batch.bytes.length;
  }
}

export type Scan = Readonly<{
  id: PartitionId;
  /** Beyond what may be read, it means the end. */
  before: number;
  /** How many records to read at first. Each further read is four times as large. */
  records: number;
  replica?: BrokerId | undefined;
  isolation?: Isolation | undefined;
  /** Gets the records newest first. False ends the scan, and leaves that record for the next. */
  take(record: LogRecord): boolean;
  /** Whether `take` wants no more, which saves a read to find that out. */
  isFull(): boolean;
}>;

/** Every record in `[from, to)` was taken. Nothing older remains when `from` is the head's `visibleStart`. */
export type Scanned = Readonly<{ head: Head; from: number; to: number }>;

/** Reads from `before` towards the log's start, until the caller has enough or the budget is spent. */
export async function scanBackwards(ctx: Context, scan: Scan, budget: ScanBudget): Promise<Scanned> {
  const deadline = new Deadline(ctx.clock, readMsMax);
  let [from, to, records] = [scan.before, scan.before, scan.records];
  // A newer head goes on from where the last one stopped.
  const scanning = withFreshHead(ctx, scan.id, async (head) => {
    const only = scan.replica === undefined ? undefined : requireReplica(ctx, head, scan.replica);
    const end = Math.min(readableEnd(head, scan.isolation), only?.end ?? head.hw);
    const withinLog = (offset: number) => Math.max(head.visibleStart, Math.min(offset, end));
    [from, to] = [withinLog(from), withinLog(to)];
    if (from === head.visibleStart) budget.spend([]);
    while (from > head.visibleStart && !scan.isFull() && !budget.isSpent && !deadline.passed) {
      const read = await readAnywhere(ctx, head, only ? [only] : readOrder(head, from - 1), (view) =>
        readBefore({ ...view, anyCopy: !only }, from, records, scan.isolation),
      );
      budget.spend(read.batches);
      records = Math.min(4 * records, stepRecordsMax);
      for (const batch of read.batches.toReversed()) {
        for (const record of decodeRecords(batch).reverse()) {
          if (record.offset >= from || record.offset < head.visibleStart) continue;
          if (!scan.take(record)) return { head, from: record.offset + 1, to };
        }
      }
      from = withinLog(read.from);
    }
    return { head, from, to };
  });
  const scanned = await deadline.race(scanning);
  if (scanned === timedOut) throw noReplicaAnswered();
  return scanned;
}

/** The visible batches of about `records` records that end at `to`, and the offset at which they begin. */
async function readBefore(view: ReplicaView, to: number, records: number, isolation: Isolation | undefined) {
  const start = await startBefore(view, { from: view.head.visibleStart, to, records, bytes: stepBytesMax });
  const batches: Batch[] = [];
  let from = start;
  // A read stops short of a damaged object, and the next one then reports it.
  for (let next = start; next < to; ) {
    const read = await readWithAborted(view, { from: next, to, records: Infinity, bytes: Infinity }, isolation);
    const [first, last] = [read.batches[0], read.batches.at(-1)];
    if (!first || !last) throw new Error(`broker ${view.replica.broker} gave no batch for offset ${next}`);
    const isHidden = hiddenBy(read.aborted);
    for (const batch of read.batches) if (batch.baseOffset < to && !isHidden(batch)) batches.push(batch);
    [from, next] = [Math.min(from, first.baseOffset), last.endOffset];
  }
  return { batches, from };
}
