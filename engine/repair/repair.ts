import { mapPrefix } from "../../shared/concurrency.ts";
import type { Batch } from "../../shared/kafka/record.ts";
import { isComplete, type PlacedEntry, type Replica } from "../../shared/protocol/head.ts";
import { mayReset } from "../../shared/protocol/membership.ts";
import { combinedTimes, type Segment } from "../../shared/protocol/segment.ts";
import { activeObjectsAtOnce, putActive, readActive } from "../../shared/store/objects/active.ts";
import { type Catalog, findSegments, readCatalog, requireManifest } from "../../shared/store/objects/manifests.ts";
import { BrokerError, type ReplicaView, Unreadable } from "../../shared/store/objects/replica-objects.ts";
import { putSegment, readSegment } from "../../shared/store/objects/segments.ts";
import { recordEvents } from "../../shared/store/table/history.ts";
import { attempt, StoreError } from "../../shared/store-error.ts";
import { extendSegments } from "../follower/copy-segments.ts";
import { changeMembership } from "../isr/membership.ts";
import { commitSegments } from "../replicas/commit-segments.ts";
import { emptyState, readProducers, type StoredState, storedState } from "../replicas/producer-snapshots.ts";
import { isLost, readReplica, sourcesOf } from "../replicas/read-replica.ts";
import { activeRange, firstStoredEntry, startsIntact } from "../replicas/scrub.ts";
import { abortedIn } from "../replicas/transactions.ts";

/**
 * - `retry`: something changed, most likely for the better. Check the same offset again.
 * - `blocked`: a replica that may have a good copy cannot be reached.
 * - `lost`: no replica has one. The rest of the log is left alone, for an operator to decide.
 */
export type RepairOutcome = "retry" | "blocked" | "lost";

/** A copy that compaction has not reached may be much larger than the segment that it stands in for. */
const rebuiltGrowthMax = 2;

/** Copies back what `damage` found missing or corrupt; failing that, has the replica start again. */
export async function repairDamage(cached: ReplicaView, damage: Unreadable): Promise<RepairOutcome> {
  const view = { ...cached, uncached: true };
  const { ctx, head, replica } = view;
  if (!(await isLost(ctx, head, damage))) return "retry";
  const catalog = await readCatalog(view).catch(unlessUnreadable);
  if (!catalog) return resetIfSafe(view, head.logStart, damage.message);

  const segment = catalog.segments.find(({ endOffset }) => endOffset > damage.offset);
  const lostFrom = segment?.baseOffset ?? (await startOfLoss(view, damage.offset));
  const others = sourcesOf(head, replica, damage.offset);
  // Only an index may be at fault, and then the segment's own log will do.
  const sources = segment ? [replica, ...others] : others;
  let repair: RepairOutcome = "lost";
  for (const source of sources) {
    try {
      const from = { ...view, replica: source };
      await (segment ? restoreSegment(view, catalog, segment, from) : restoreActive(view, damage.offset, from));
      await tell(view, "repair", `${damage.message}; restored from broker ${source.broker}`);
      return "retry";
    } catch (error) {
      if (error instanceof BrokerError) repair = "blocked";
      else if (error instanceof TooLargeToRebuild) return resetIfSafe(view, lostFrom, damage.message);
      else if (!(error instanceof Unreadable)) throw error;
      else if (!(await isLost(ctx, head, error))) return "retry";
    }
  }
  if (repair === "blocked") return repair;
  // Resetting the replica would not bring a lost committed record back, and would discard the records after it.
  if (damage.offset >= head.hw || head.settings.unclean) return resetIfSafe(view, lostFrom, damage.message);
  await tell(view, "damage", `${damage.message}, and no other replica can supply offset ${damage.offset}`);
  return "lost";
}

/**
 * Checks the replica's producer snapshot, and replaces a lost one with another replica's. If all are lost it is built
 * from the entries that some replica has not sealed, and any other producer's next batch is taken at any sequence, as
 * in Kafka. Undefined if it was intact.
 */
export async function repairProducerState(cached: ReplicaView): Promise<RepairOutcome | undefined> {
  const view = { ...cached, uncached: true };
  const { ctx, head, replica } = view;
  // A lost manifest that lists live records is for `repairDamage`.
  const catalog = head.format < 2 ? undefined : await readCatalog(view).catch(unlessUnreadable);
  const damage = catalog && (await damageInProducerState(view));
  if (!catalog || !damage) return undefined;
  if (!(await isLost(ctx, head, damage))) return "retry";
  let producers = emptyState(view);
  let isOneUnreachable = false;
  for (const other of head.replicas.filter((each) => each !== replica && isComplete(head, each))) {
    const from = { ...view, replica: other };
    const theirs = await attempt(damageInProducerState(from));
    if (theirs instanceof StoreError) {
      isOneUnreachable = true;
      continue;
    }
    if (theirs && !(await isLost(ctx, head, theirs))) return "retry";
    const state = theirs ? emptyState(from) : await storedState(from);
    if (isBetterStart(state, producers)) producers = state;
  }
  // Without a manifest only deleted batches are at stake, and they are not worth holding up the other repairs.
  const wouldForget = catalog.manifest && !producers.snapshot && producers.end > 0;
  if (isOneUnreachable && wouldForget) return "blocked";
  if (!(await commitSegments(view, catalog, [], { producers }))) return "retry";
  const fate = producers.snapshot
    ? `restored from broker ${producers.view.replica.broker}`
    : `no replica has it, so producers are known only from offset ${producers.end}`;
  await tell(view, "repair", `${damage.message}; ${fate}`);
  return "retry";
}

/** The latest snapshot leaves the fewest entries to fold. Without one, the earliest start forgets the fewest. */
function isBetterStart(state: StoredState, than: StoredState): boolean {
  return state.snapshot ? !than.snapshot || state.end > than.end : !than.snapshot && state.end < than.end;
}

async function damageInProducerState(view: ReplicaView): Promise<Unreadable | undefined> {
  try {
    // Readers do without a lost manifest once its records are deleted, but a cached copy still names its snapshot.
    await requireManifest(view);
    await readProducers(await storedState(view));
    return undefined;
  } catch (error) {
    if (error instanceof Unreadable) return error;
    throw error;
  }
}

/** Markers at the log's start end nothing that is still there, so a loss just past them leaves nothing to keep. */
async function startOfLoss(view: ReplicaView, offset: number): Promise<number> {
  const { head, replica } = view;
  const mayBeginWithMarkers = head.stability && replica.sealedEnd <= head.logStart;
  return mayBeginWithMarkers && (await firstStoredEntry(view))?.offset === offset ? head.logStart : offset;
}

async function restoreActive(view: ReplicaView, offset: number, from: ReplicaView): Promise<void> {
  if (from.replica.sealedEnd > offset) {
    await extendSegments(view, from.replica);
    return;
  }
  // After a wipe the objects that follow are gone too, so they are restored in the same round.
  const entries = (await activeRange(view, offset)).filter((entry) => entry.offset < from.replica.end);
  const restore = async (entry: PlacedEntry) => {
    if (await readActive(view, entry).catch(unlessUnreadable)) return;
    await putActive(view, entry, (await readActive(from, entry)).bytes);
  };
  await mapPrefix(entries, activeObjectsAtOnce, restore);
}

async function restoreSegment(view: ReplicaView, catalog: Catalog, segment: Segment, from: ReplicaView): Promise<void> {
  const [theirs] = await findSegments(from, (span) => span.endOffset >= segment.endOffset);
  const isSame = theirs?.origin === segment.origin;
  const start = isSame ? segment.baseOffset : Math.max(segment.baseOffset, view.head.logStart);
  const batches = isSame ? await readSegment(from, theirs) : await readRange(from, start, segment.endOffset);
  const provenance = isSame ? segment : combinedTimes([segment]);
  const range = { from: start, to: segment.endOffset };
  const transactions = { aborted: await abortedIn(from, range, false), open: segment.open ?? [] };
  const copy = await putSegment(view, batches, range, provenance, transactions);
  // Another replica's records may be less compacted, which is safe only while that replica still holds them itself.
  await commitSegments(view, catalog, [copy], isSame ? {} : { source: from.replica, needsSource: true });
}

class TooLargeToRebuild extends Error {}

async function readRange(from: ReplicaView, start: number, to: number): Promise<Batch[]> {
  const { broker, end } = from.replica;
  if (end < to) throw new Unreadable(broker, end, `broker ${broker} holds only part of the segment`);
  const batches: Batch[] = [];
  let bytes = from.ctx.tuning.segmentBytesMax * rebuiltGrowthMax;
  for (let next = start; next < to; next = batches.at(-1)?.endOffset ?? to) {
    if (bytes <= 0) throw new TooLargeToRebuild();
    for (const batch of await readReplica(from, { from: next, to, records: Number.MAX_SAFE_INTEGER, bytes })) {
      batches.push(batch);
      bytes -= batch.bytes.length;
    }
  }
  return batches;
}

/** The head still lists a wiped replica as complete, so first read from the replica that this reset relies on. */
async function resetIfSafe(view: ReplicaView, lostFrom: number, reason: string): Promise<RepairOutcome> {
  const { ctx, head, replica } = view;
  const isWitness = (other: Replica) => other !== replica && isComplete(head, other);
  const intact = await Promise.all(
    head.replicas.filter(isWitness).map((other) => startsIntact({ ...view, replica: other })),
  );
  // Unclean election gives up what follows the damage, but what comes before it must first be safe elsewhere.
  const restIsKept =
    lostFrom <= head.logStart || head.replicas.some((other) => other !== replica && other.end >= lostFrom);
  if (mayReset(head, replica.broker) && (intact.includes(true) || (head.settings.unclean && restIsKept))) {
    await changeMembership(ctx, head, { kind: "reset", broker: replica.broker }, reason);
    return "retry";
  }
  await tell(view, "damage", `${reason}, and no other replica is known to be complete and intact`);
  return intact.length > 0 || (head.settings.unclean && head.replicas.length > 1) ? "blocked" : "lost";
}

function tell({ ctx, head, replica }: ReplicaView, type: "repair" | "damage", reason: string): Promise<void> {
  const event = { time: ctx.clock.now(), type, broker: replica.broker, leaderEpoch: head.leaderEpoch, reason };
  return recordEvents(ctx, head, [event]);
}

function unlessUnreadable(error: unknown): undefined {
  if (error instanceof Unreadable) return undefined;
  throw error;
}
