import { mapLimited } from "../../shared/concurrency.ts";
import type { Context } from "../../shared/ports/context.ts";
import { assignedTo, type BrokerId, type Head, type PartitionId, replicaOn } from "../../shared/protocol/head.ts";
import { type HealthIssue, healthIssuesOf } from "../../shared/protocol/health.ts";
import { lastStableOffset } from "../../shared/protocol/stability.ts";
import { partitionOf, type Topic } from "../../shared/protocol/topic.ts";
import { readCatalog } from "../../shared/store/objects/manifests.ts";
import { segmentKey } from "../../shared/store/objects/object-keys.ts";
import { checkBrokerIsKnown } from "../../shared/store/table/brokers.ts";
import { findHead, readHead } from "../../shared/store/table/heads.ts";
import { entriesBetween } from "../../shared/store/table/pages.ts";
import { badCursor, decodeCursor, encodeCursor, type Paging } from "../../shared/store/table/paging.ts";
import { findTopic, firstPartition, partitionsFrom } from "../../shared/store/table/topics.ts";
import { unhealthyPartitions } from "../../shared/store/table/unhealthy.ts";
import { requireReplica } from "../leader/fetch.ts";
import { readAnywhere, readOrder, withFreshHead } from "../replicas/failover-read.ts";
import { lagMsOf } from "../replicas/lag.ts";

export type PartitionState = Readonly<{
  topicId: string;
  partition: number;
  leader: BrokerId | null;
  leaderEpoch: number;
  isr: BrokerId[];
  osr: BrokerId[];
  logStartOffset: number;
  lastStableOffset: number;
  highWatermark: number;
  logEndOffset: number;
  replicas: Readonly<{ broker: BrokerId; logEndOffset: number; lagMs: number; damaged: boolean }>[];
  targetReplicas: BrokerId[] | null;
  epochs: Readonly<{ epoch: number; startOffset: number }>[];
}>;

export type PartitionFilter = Readonly<{ health?: HealthIssue; broker?: BrokerId }>;

/** Some partitions that may match, and where the rest begin. */
type Candidates = Readonly<{ ids: readonly PartitionId[]; next?: string }>;

const headsAtOnce = 32;
/** A filter that matches little gives a short page, rather than read every head in one request. */
const scansPerPageMax = 8;

export async function describePartition(ctx: Context, id: PartitionId): Promise<PartitionState> {
  return stateOf(ctx, await readHead(ctx, id));
}

export function describePartitions(ctx: Context, topic: Topic): Promise<PartitionState[]> {
  return mapLimited(partitionsOf(topic), headsAtOnce, (id) => describePartition(ctx, id));
}

export function headsOf(ctx: Context, topic: Topic): Promise<Head[]> {
  return mapLimited(partitionsOf(topic), headsAtOnce, (id) => readHead(ctx, id));
}

function partitionsOf(topic: Topic): PartitionId[] {
  return Array.from({ length: topic.partitionCount }, (_, partition) => partitionOf(topic, partition));
}

/**
 * The move that is under way, if any. A head does not keep the replicas that the move began with, so a new replica
 * counts as being added only until it is in sync. Cancelling therefore never drops a complete copy.
 */
export async function describeReassignment(ctx: Context, id: PartitionId) {
  const head = await readHead(ctx, id);
  const { target, replicas, isr } = head;
  if (!target) return undefined;
  // Added replicas go to the end of the list, and begin in the epoch that the move began.
  const newest = replicas.at(-1)?.since;
  const adding = replicas.filter(
    ({ broker, since }) => since > 0 && since === newest && target.includes(broker) && !isr.includes(broker),
  );
  return {
    replicas: assignedTo(head),
    addingReplicas: adding.map(({ broker }) => broker),
    removingReplicas: assignedTo(head).filter((broker) => !target.includes(broker)),
  };
}

/** The bytes of batches that `broker` holds, and how far it is behind. Undefined if it has no replica. */
export function describeReplica(ctx: Context, id: PartitionId, broker: BrokerId) {
  return withFreshHead(ctx, id, async (head) => {
    const replica = replicaOn(head, broker);
    if (!replica) return undefined;
    const { segments } = await readAnywhere(ctx, head, [replica], readCatalog);
    let bytes = segments.reduce((sum, segment) => sum + segment.bytes, 0);
    for await (const entry of entriesBetween(ctx, head, Math.max(replica.sealedEnd, head.logStart), replica.end)) {
      bytes += entry.bytes;
    }
    return { bytes, offsetLag: Math.max(0, head.hw - replica.end) };
  });
}

export async function listPartitions(ctx: Context, filter: PartitionFilter, paging: Paging) {
  const { health, broker } = filter;
  if (broker !== undefined) checkBrokerIsKnown(ctx, broker);
  const matches = (head: Head) =>
    (!health || healthIssuesOf(head).includes(health)) && (broker === undefined || replicaOn(head, broker));
  const partitions: (Readonly<{ topic: string }> & PartitionState)[] = [];
  let position = paging.cursor === undefined ? undefined : decodeCursor(paging.cursor);
  for (let scans = 0; scans < scansPerPageMax && partitions.length < paging.limit; scans++) {
    const limit = paging.limit - partitions.length;
    const { ids, next } = await (health
      ? unhealthyFrom(ctx, health, position, limit)
      : everyFrom(ctx, position, limit));
    const states = await mapLimited(ids, headsAtOnce, async (id) => {
      const head = await findHead(ctx, id);
      return head && matches(head) ? [{ topic: id.topic, ...(await stateOf(ctx, head)) }] : [];
    });
    partitions.push(...states.flat());
    position = next;
    if (position === undefined) break;
  }
  return { partitions, nextCursor: position === undefined ? undefined : encodeCursor(position) };
}

async function unhealthyFrom(
  ctx: Context,
  issue: HealthIssue,
  from: string | undefined,
  limit: number,
): Promise<Candidates> {
  const ids: PartitionId[] = [];
  let topic: Topic | undefined;
  for await (const { id, issues, sk } of unhealthyPartitions(ctx, from)) {
    if (!issues.includes(issue)) continue;
    if (ids.length === limit) return { ids, next: sk };
    // A deleted topic's partitions are listed until the sweep has purged them.
    if (topic?.name !== id.topic) topic = await findTopic(ctx, id.topic);
    if (topic?.id === id.topicId) ids.push(id);
  }
  return { ids };
}

async function everyFrom(ctx: Context, from: string | undefined, limit: number): Promise<Candidates> {
  const [, topic, partition] = /^([^#]+)#(\d{1,9})$/.exec(from ?? `${firstPartition.topic}#0`) ?? [];
  if (topic === undefined) throw badCursor();
  const { ids, next } = await partitionsFrom(ctx, { topic, partition: Number(partition) }, limit);
  return { ids, next: next && `${next.topic}#${next.partition}` };
}

/** The leader's segments, or those of the replica on `broker`. */
export function listSegments(ctx: Context, id: PartitionId, broker: BrokerId | undefined, paging: Paging) {
  const from = paging.cursor === undefined ? 0 : Number(decodeCursor(paging.cursor));
  if (!Number.isSafeInteger(from)) throw badCursor();
  return withFreshHead(ctx, id, (head) =>
    readAnywhere(
      ctx,
      head,
      broker === undefined ? readOrder(head, -1) : [requireReplica(ctx, head, broker)],
      async (view) => {
        const listed = (await readCatalog(view)).segments.filter((segment) => segment.endOffset > from);
        const segments = listed.slice(0, paging.limit).map((segment) => {
          const { baseOffset, endOffset, bytes } = segment;
          return { baseOffset, endOffset, bytes, key: segmentKey(id, view.replica, segment, "log") };
        });
        const next = listed[paging.limit];
        return { segments, nextCursor: next && encodeCursor(String(next.baseOffset)) };
      },
    ),
  );
}

async function stateOf(ctx: Context, head: Head): Promise<PartitionState> {
  const replicas = head.replicas.map(async (replica) => ({
    broker: replica.broker,
    logEndOffset: replica.end,
    lagMs: await lagMsOf(ctx, head, replica),
    damaged: replica.damaged,
  }));
  return {
    topicId: head.id.topicId,
    partition: head.id.partition,
    leader: head.leader,
    leaderEpoch: head.leaderEpoch,
    isr: assignedTo(head).filter((broker) => head.isr.includes(broker)),
    osr: assignedTo(head).filter((broker) => !head.isr.includes(broker)),
    logStartOffset: head.visibleStart,
    lastStableOffset: lastStableOffset(head),
    highWatermark: head.hw,
    logEndOffset: head.logEnd,
    replicas: await Promise.all(replicas),
    targetReplicas: head.target && [...head.target],
    epochs: head.epochs.map(({ epoch, startOffset }) => ({ epoch, startOffset })),
  };
}
