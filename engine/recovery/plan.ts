import { mapLimited } from "../../shared/concurrency.ts";
import type { Context } from "../../shared/ports/context.ts";
import { type BrokerId, type Head, newHead, type PartitionId } from "../../shared/protocol/head.ts";
import { placeReplicas } from "../../shared/protocol/placement.ts";
import { recoverHead } from "../../shared/protocol/recovery.ts";
import { type Canary, whyBehind } from "../../shared/protocol/restore-guard.ts";
import { partitionOf, settingsOf, type Topic } from "../../shared/protocol/topic.ts";
import { readCanary } from "../../shared/store/objects/document.ts";
import { findHead } from "../../shared/store/table/heads.ts";
import { isPendingDeletion } from "../../shared/store/table/pending-deletions.ts";
import { readRestoreGuard } from "../../shared/store/table/restore-guard.ts";
import { allTopics, collisionName } from "../../shared/store/table/topics.ts";
import { attempt, StoreError } from "../../shared/store-error.ts";
import { scanPacks, scanReplica, scanTopics, type TopicFolder } from "./scan.ts";

export type PartitionPlan = Readonly<{ head: Head; known: Head | undefined; unsealedObjects: number }>;

/** `holder` is what has the topic's name in the table now. */
export type TopicPlan = Readonly<{ topic: Topic; holder: Topic | undefined; partitions: readonly PartitionPlan[] }>;

export type Plan = Readonly<{
  /** Why the table needs recovering, or null if nothing shows that it does. */
  reason: string | null;
  canaries: readonly Canary[];
  topics: readonly TopicPlan[];
  /** Folders that no topic will own. Nothing ever deletes them. */
  unplaced: readonly Readonly<{ folder: string; reason: string }>[];
  unreachable: readonly Readonly<{ broker: BrokerId; reason: string }>[];
}>;

const partitionsAtOnce = 8;

/** Reads the brokers and the table, and writes nothing. */
export async function planRecovery(ctx: Context): Promise<Plan> {
  const scans = await Promise.all(
    [...ctx.brokers.keys()].map(async (broker) => {
      const found = await attempt(
        Promise.all([readCanary(ctx, broker), scanTopics(ctx, broker), scanPacks(ctx, broker)]),
      );
      return found instanceof StoreError
        ? { broker, reason: found.message }
        : { broker, canary: found[0], folders: found[1], slicesOf: found[2] };
    }),
  );
  const reachable = scans.filter((scan) => scan.folders !== undefined);
  const canaries = reachable.flatMap(({ canary }) => canary ?? []);
  const guard = await readRestoreGuard(ctx);
  const inTable = await allTopics(ctx);
  const { topics, unplaced } = await chooseTopics(
    ctx,
    inTable,
    reachable.flatMap(({ folders }) => folders),
  );

  const plans: TopicPlan[] = [];
  for (const topic of topics) {
    const numbers = Array.from({ length: topic.partitionCount }, (_, partition) => partition);
    const partitions = await mapLimited(numbers, partitionsAtOnce, (partition) =>
      planPartition(ctx, reachable, topic, partition),
    );
    plans.push({
      topic,
      holder: inTable.find(({ name }) => collisionName(name) === collisionName(topic.name)),
      partitions,
    });
  }
  const isEmptied = !guard && inTable.length === 0 && topics.length > 0;
  const reasons = [
    guard?.frozen,
    ...canaries.map((canary) => whyBehind(guard, canary)),
    isEmptied && "the table is empty",
  ];
  return {
    reason: reasons.find((reason) => typeof reason === "string") ?? null,
    canaries,
    topics: plans,
    unplaced,
    unreachable: scans.flatMap(({ broker, reason }) => (reason === undefined ? [] : [{ broker, reason }])),
  };
}

/** For each name, the latest version of the topic that was created last. */
async function chooseTopics(ctx: Context, inTable: readonly Topic[], folders: readonly TopicFolder[]) {
  const finished = inTable.map(({ unfinished, ...topic }) => {
    return { ...topic, partitionCount: topic.partitionCount + (unfinished?.newPartitions.length ?? 0) };
  });
  const byName = new Map<string, Topic>();
  const deleted = new Set<string>();
  const known = [...finished, ...folders.flatMap(({ topic }) => topic ?? [])];
  for (const id of new Set(known.map((topic) => topic.id))) if (await isPendingDeletion(ctx, id)) deleted.add(id);
  for (const topic of known.sort((a, b) => a.createdAt - b.createdAt || a.version - b.version)) {
    if (!deleted.has(topic.id)) byName.set(collisionName(topic.name), { ...topic, version: topic.version + 1 });
  }
  const topics = [...byName.values()];
  const accountedFor = new Set([...deleted, ...topics.map((topic) => topic.id)]);
  const strays = folders.filter(({ folder }) => !accountedFor.has(folder.slice(folder.lastIndexOf("-") + 1, -1)));
  const unplaced = [...new Set(strays.map(({ folder }) => folder))].map((folder) => {
    const isDescribed = strays.some((stray) => stray.folder === folder && stray.topic);
    return { folder, reason: isDescribed ? "a later topic has its name" : "it has no readable topic.json" };
  });
  return { topics, unplaced };
}

async function planPartition(
  ctx: Context,
  brokers: readonly Readonly<{ broker: BrokerId; slicesOf(id: PartitionId): number }>[],
  topic: Topic,
  partition: number,
): Promise<PartitionPlan> {
  const id = partitionOf(topic, partition);
  const now = ctx.clock.now();
  const [known, ...scans] = await Promise.all([
    findHead(ctx, id),
    ...brokers.map(async ({ broker, slicesOf }) => {
      const scan = await scanReplica(ctx, broker, id);
      return { ...scan, unsealed: scan.unsealed + slicesOf(id) };
    }),
  ]);
  const replicationFactor = Math.min(topic.replicationFactor, ctx.brokers.size);
  const [placed = []] = placeReplicas([...ctx.brokers.values()], {
    replicationFactor,
    firstPartition: partition,
    count: 1,
    rotation: 0,
  });
  const blank = newHead(id, known?.replicas.map(({ broker }) => broker) ?? placed, settingsOf(topic), now);
  const head = recoverHead(
    blank,
    known,
    scans.flatMap(({ checkpoints }) => checkpoints),
    now,
  );
  return { head, known, unsealedObjects: Math.max(0, ...scans.map(({ unsealed }) => unsealed)) };
}
