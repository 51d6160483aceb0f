import { LogError } from "../../shared/errors.ts";
import { decodeRecords } from "../../shared/kafka/batch.ts";
import type { Context } from "../../shared/ports/context.ts";
import { endOf, epochAt } from "../../shared/protocol/epoch-history.ts";
import type { Head, PartitionId } from "../../shared/protocol/head.ts";
import { type Isolation, lastStableOffset } from "../../shared/protocol/stability.ts";
import { findSegments, readCatalog } from "../../shared/store/objects/manifests.ts";
import type { ReplicaView } from "../../shared/store/objects/replica-objects.ts";
import { skipByTime } from "../../shared/store/objects/segments.ts";
import { readHead } from "../../shared/store/table/heads.ts";
import { endOfEpoch } from "../../shared/store/table/history.ts";
import { entriesBetween, readEntries } from "../../shared/store/table/pages.ts";
import { Deadline, timedOut } from "../../shared/waiting.ts";
import { readAnywhere, readOrder, withFreshHead } from "../replicas/failover-read.ts";
import { readReplica } from "../replicas/read-replica.ts";
import { checkLeaderEpoch } from "./leader-epoch.ts";

/** How far a search has got: the answer, or else an offset below which it is not. */
type Search = Readonly<{ offset: number; timestamp?: number }>;

/** A number is a time. */
export type OffsetQuery = "earliest" | "latest" | "maxTimestamp" | number;

export type OffsetReader = Readonly<{ isolation?: Isolation; currentLeaderEpoch?: number | undefined }>;

/** `timestamp` is the record's, when the offset was found by time. */
export type FoundOffset = Readonly<{ offset: number; timestamp?: number; leaderEpoch?: number }>;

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

/** Kafka's OffsetForLeaderEpoch: the newest epoch with records that is at most `epoch`, and where it ends. */
export async function findEpochEnd(ctx: Context, id: PartitionId, epoch: number, currentLeaderEpoch?: number) {
  const head = await readHead(ctx, id);
  checkLeaderEpoch(head, currentLeaderEpoch);
  if (epoch < 0 || epoch > head.leaderEpoch) return undefined;
  const leaderEpoch = head.epochs.findLast((start) => start.epoch <= epoch)?.epoch ?? epoch;
  return { leaderEpoch, endOffset: await endOfEpoch(ctx, head, epoch) };
}

/** The lowest offset whose timestamp is at least `timestamp`. Timestamps need not rise with offsets. */
export async function offsetForTime(ctx: Context, id: PartitionId, timestamp: number): Promise<number | null> {
  return (await findOffset(ctx, id, timestamp))?.offset ?? null;
}

/** Kafka's ListOffsets. With `read_committed` the log ends at its last stable offset. */
export async function findOffset(ctx: Context, id: PartitionId, query: OffsetQuery, reader: OffsetReader = {}) {
  const deadline = new Deadline(ctx.clock, searchMsMax);
  const found = await deadline.race(
    withFreshHead(ctx, id, async (head): Promise<FoundOffset | undefined> => {
      checkLeaderEpoch(head, reader.currentLeaderEpoch);
      const withEpoch = (search: Search) => ({ ...search, leaderEpoch: epochAt(head, search.offset) });
      const end = reader.isolation === "read_committed" ? lastStableOffset(head) : head.hw;
      if (query === "earliest") return withEpoch({ offset: head.visibleStart });
      if (query === "latest")
        return end < head.hw ? withEpoch({ offset: end }) : { offset: end, leaderEpoch: head.leaderEpoch };
      const search = await (query === "maxTimestamp"
        ? searchMax(ctx, head, deadline)
        : searchLog(ctx, head, query, deadline));
      return search && search.offset < end ? withEpoch(search) : undefined;
    }),
  );
  if (found === timedOut) throw unfinished();
  return found;
}

const unfinished = () => new LogError("REQUEST_TIMED_OUT", "the search for an offset did not finish");

async function searchLog(ctx: Context, head: Head, timestamp: number, deadline: Deadline): Promise<Search | undefined> {
  let search: Search = { offset: head.visibleStart };
  while (search.timestamp === undefined && search.offset < head.hw) {
    if (deadline.passed) throw unfinished();
    const from = search.offset;
    search = await readAnywhere(ctx, head, readOrder(head, from), (view) => searchStep(view, from, timestamp));
  }
  return search.timestamp === undefined ? undefined : search;
}

/** The first search finds it, unless the record with the largest timestamp has been deleted. Then it bisects. */
async function searchMax(ctx: Context, head: Head, deadline: Deadline): Promise<Search | undefined> {
  if (head.visibleStart >= head.hw) return undefined;
  let [low, high] = [0, await readAnywhere(ctx, head, readOrder(head, -1), timestampBound)];
  let best: Search | undefined;
  for (let timestamp = high; low <= high; timestamp = low + Math.floor((high - low) / 2)) {
    const found = await searchLog(ctx, head, timestamp, deadline);
    if (found?.timestamp === undefined) high = timestamp - 1;
    else [best, low] = [found, found.timestamp + 1];
  }
  return best;
}

async function timestampBound(view: ReplicaView): Promise<number> {
  const { ctx, head, replica } = view;
  let bound = (await readCatalog(view)).segments.reduce((max, segment) => Math.max(max, segment.maxTimestamp), -1);
  for await (const entry of entriesBetween(ctx, head, Math.max(replica.sealedEnd, head.logStart), head.hw)) {
    bound = Math.max(bound, entry.maxTimestamp);
  }
  return bound;
}

async function searchStep(view: ReplicaView, from: number, timestamp: number): Promise<Search> {
  const find = from < view.replica.sealedEnd ? sealedCandidate : activeCandidate;
  const range = await find(view, from, timestamp);
  if (range.from === range.to) return { offset: range.to };
  const batches = await readReplica(view, { ...range, records: scanRecords, bytes: scanBytes });
  for (const batch of batches.filter(({ maxTimestamp }) => maxTimestamp >= timestamp)) {
    const found = decodeRecords(batch).find((record) => record.offset >= from && record.timestamp >= timestamp);
    if (found) return { offset: found.offset, timestamp: found.timestamp };
  }
  return { offset: batches.at(-1)?.endOffset ?? range.to };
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
