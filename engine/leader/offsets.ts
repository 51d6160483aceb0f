import { LogError } from "../../shared/errors.ts";
import { decodeRecords } from "../../shared/kafka/batch.ts";
import type { Context } from "../../shared/ports/context.ts";
import { endOf } from "../../shared/protocol/epoch-history.ts";
import type { Head, PartitionId } from "../../shared/protocol/head.ts";
import { findSegments } from "../../shared/store/objects/manifests.ts";
import type { ReplicaView } from "../../shared/store/objects/replica-objects.ts";
import { skipByTime } from "../../shared/store/objects/segments.ts";
import { readHead } from "../../shared/store/table/heads.ts";
import { endOfEpoch } from "../../shared/store/table/history.ts";
import { readEntries } from "../../shared/store/table/pages.ts";
import { Deadline, timedOut } from "../../shared/waiting.ts";
import { readAnywhere, readOrder, withFreshHead } from "../replicas/failover-read.ts";
import { readReplica } from "../replicas/read-replica.ts";

/** How far a search has got: the answer, or else an offset below which it is not. */
type Search = Readonly<{ offset: number; isFound: boolean }>;

const searchMsMax = 25_000;
const entriesPerStep = 1_024;
/** The index leads to within 4 KiB of the answer, unless deleted records come first. */
const scanBytes = 256 * 1024;
const scanRecords = 10_000;

/** Where `epoch` ends, or null for one that has not begun. */
export async function offsetForEpoch(ctx: Context, id: PartitionId, epoch: number): Promise<number | null> {
  const head = await readHead(ctx, id);
  return epoch > head.leaderEpoch ? null : endOfEpoch(ctx, head, epoch);
}

/** The lowest offset whose timestamp is at least `timestamp`. Timestamps need not rise with offsets. */
export async function offsetForTime(ctx: Context, id: PartitionId, timestamp: number): Promise<number | null> {
  const deadline = new Deadline(ctx.clock, searchMsMax);
  const offset = await deadline.race(withFreshHead(ctx, id, (head) => searchLog(ctx, head, timestamp, deadline)));
  if (offset === timedOut) throw new LogError("REQUEST_TIMED_OUT", "the search by time did not finish");
  return offset;
}

async function searchLog(ctx: Context, head: Head, timestamp: number, deadline: Deadline) {
  let search: Search = { offset: head.visibleStart, isFound: false };
  while (!search.isFound && search.offset < head.hw) {
    if (deadline.passed) return timedOut;
    const from = search.offset;
    search = await readAnywhere(ctx, head, readOrder(head, from), (view) => searchStep(view, from, timestamp));
  }
  return search.isFound ? search.offset : null;
}

async function searchStep(view: ReplicaView, from: number, timestamp: number): Promise<Search> {
  const find = from < view.replica.sealedEnd ? sealedCandidate : activeCandidate;
  const range = await find(view, from, timestamp);
  if (range.from === range.to) return { offset: range.to, isFound: false };
  const batches = await readReplica(view, { ...range, records: scanRecords, bytes: scanBytes });
  for (const batch of batches.filter(({ maxTimestamp }) => maxTimestamp >= timestamp)) {
    const found = decodeRecords(batch).find((record) => record.offset >= from && record.timestamp >= timestamp);
    if (found) return { offset: found.offset, isFound: true };
  }
  return { offset: batches.at(-1)?.endOffset ?? range.to, isFound: false };
}

/** The next range that may hold the answer, or an empty one at the offset from which to go on. */
async function sealedCandidate(view: ReplicaView, from: number, timestamp: number) {
  const [segment] = await findSegments(view, (span) => span.endOffset > from && span.maxTimestamp >= timestamp);
  if (!segment) return { from: view.replica.sealedEnd, to: view.replica.sealedEnd };
  return { from: Math.max(from, await skipByTime(view, segment, timestamp)), to: segment.endOffset };
}

async function activeCandidate({ ctx, head, replica }: ReplicaView, from: number, timestamp: number) {
  const to = Math.min(head.hw, replica.end);
  const entries = await readEntries(ctx, head, from, to, entriesPerStep);
  const entry = entries.find(({ maxTimestamp }) => maxTimestamp >= timestamp);
  if (entry) return { from: Math.max(from, entry.offset), to: endOf(entry) };
  const passed = Math.max(from, ...entries.map(endOf));
  return { from: passed, to: passed };
}
