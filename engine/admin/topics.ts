import { LogError } from "../../shared/errors.ts";
import { limits } from "../../shared/limits.ts";
import type { Context } from "../../shared/ports/context.ts";
import type { BrokerId } from "../../shared/protocol/head.ts";
import { checkReplicaList, placeReplicas } from "../../shared/protocol/placement.ts";
import type { Topic } from "../../shared/protocol/topic.ts";
import { checkTopicName } from "../../shared/protocol/topic.ts";
import { resolveConfig } from "../../shared/protocol/topic-config.ts";
import { readCluster, statusOf } from "../../shared/store/table/brokers.ts";
import { upgradeIfNew } from "../../shared/store/table/cluster-format.ts";
import { markTopicDeleted } from "../../shared/store/table/pending-deletions.ts";
import { refuseIfFrozen } from "../../shared/store/table/restore-guard.ts";
import { readTopicItem, removeTopic, unknownTopic, writeTopic } from "../../shared/store/table/topics.ts";
import { attempt } from "../../shared/store-error.ts";
import { Deadline, sleep, timedOut } from "../../shared/waiting.ts";
import { finishTopic, finishTopicMsMax } from "./finish-topic.ts";

type GivenConfig = Readonly<Record<string, unknown>>;

export type NewTopic = Readonly<{
  name: string;
  partitions?: number;
  replicationFactor?: number;
  config?: GivenConfig;
  /** The most that `config` may allow a record, if the caller's front can carry more than Lambda. */
  recordBytesMax?: number;
  assignment?: readonly (readonly BrokerId[])[];
}>;

export type TopicChanges = Readonly<{
  partitions?: number;
  /** The brokers of each partition that is added. */
  assignment?: readonly (readonly BrokerId[])[];
  config?: GivenConfig;
  /** The most that `config` may allow a record, if the caller's front can carry more than Lambda. */
  recordBytesMax?: number;
}>;

const topicIdLength = 12;
const defaultReplicationFactor = 3;
const conflictsMax = 8;

export async function createTopic(ctx: Context, given: NewTopic): Promise<Topic> {
  const topic = await planTopic(ctx, given);
  await upgradeIfNew(ctx);
  const holder = await writeTopic(ctx, topic, undefined);
  if (holder?.id === topic.id) return finish(ctx, holder);
  // Finish the existing topic first, so that a caller who is told that it exists can also use it.
  if (holder?.partitionCount === 0) await finish(ctx, holder);
  throw alreadyExists(topic.name, holder);
}

/** The topic that `createTopic` would make. */
export async function checkNewTopic(ctx: Context, given: NewTopic): Promise<Topic> {
  const { unfinished, ...topic } = await planTopic(ctx, given);
  const holder = await readTopicItem(ctx, topic.name);
  if (holder) throw alreadyExists(topic.name, holder);
  return { ...topic, partitionCount: unfinished.newPartitions.length };
}

async function planTopic(ctx: Context, given: NewTopic): Promise<Required<Topic>> {
  const { name, assignment } = given;
  checkTopicName(name);
  await refuseIfFrozen(ctx);
  if (assignment) checkAssignment(ctx, given, assignment);
  const count = checkedCount(given.partitions ?? assignment?.length ?? 1);
  const replicationFactor = given.replicationFactor ?? assignment?.[0]?.length ?? defaultReplicationFactor;
  const id = ctx.random.text(topicIdLength);
  const newPartitions = assignment ?? (await place(ctx, { id, replicationFactor, partitionCount: 0 }, count));
  const config = resolveConfig(given.config ?? {}, replicationFactor, undefined, given.recordBytesMax);
  const createdAt = ctx.clock.now();
  return {
    name,
    id,
    version: 1,
    createdAt,
    partitionCount: 0,
    replicationFactor,
    config,
    unfinished: { newPartitions },
  };
}

function alreadyExists(name: string, holder: Topic | undefined): LogError {
  const collision = holder && holder.name !== name ? ` as ${holder.name}: names may not differ by . and _ alone` : "";
  return new LogError("TOPIC_ALREADY_EXISTS", `topic ${name} already exists${collision}`);
}

export async function alterTopic(ctx: Context, name: string, changes: TopicChanges): Promise<Topic> {
  for (let conflicts = 0; conflicts < conflictsMax; conflicts++) {
    const topic = await finish(ctx, await readNamed(ctx, name));
    const count = checkedCount(changes.partitions ?? topic.partitionCount);
    if (count < topic.partitionCount) {
      throw new LogError("INVALID_REQUEST", `partitions cannot go down, and topic ${name} has ${topic.partitionCount}`);
    }
    const config = resolveConfig(changes.config ?? {}, topic.replicationFactor, topic.config, changes.recordBytesMax);
    const isSame = Object.entries(config).every(([setting, value]) => Reflect.get(topic.config, setting) === value);
    // Also how the loop ends once the change has been written, even if its answer was lost.
    if (isSame && count === topic.partitionCount) return conflicts === 0 ? topic : outlastCaches(ctx, topic);
    const added = count - topic.partitionCount;
    const { assignment } = changes;
    if (assignment)
      checkAssignment(ctx, { name, partitions: added, replicationFactor: topic.replicationFactor }, assignment);
    const newPartitions = assignment ?? (await place(ctx, topic, added));
    await writeTopic(ctx, { ...topic, version: topic.version + 1, config, unfinished: { newPartitions } }, topic);
  }
  throw new LogError("THROTTLED", `topic ${name} is being changed by others`);
}

/** The name is free at once. The sweep removes the topic's items and objects. */
export async function deleteTopic(ctx: Context, name: string): Promise<void> {
  const topic = await readNamed(ctx, name);
  await markTopicDeleted(ctx, topic);
  await removeTopic(ctx, name, topic.id);
  await outlastCaches(ctx, topic);
  await attempt(ctx.tasks.start({ kind: "sweep" }));
}

async function readNamed(ctx: Context, name: string): Promise<Topic> {
  await refuseIfFrozen(ctx);
  const topic = await readTopicItem(ctx, name);
  if (topic?.name !== name) throw unknownTopic(name);
  return topic;
}

async function finish(ctx: Context, topic: Topic): Promise<Topic> {
  const finished = await new Deadline(ctx.clock, finishTopicMsMax).race(finishTopic(ctx, topic));
  if (finished === timedOut)
    throw new LogError("REQUEST_TIMED_OUT", `topic ${topic.name} is still being set up, in the background`);
  if (finished?.id !== topic.id) throw unknownTopic(topic.name);
  return finished;
}

/** After this no function still acts on the topic as it was. */
async function outlastCaches(ctx: Context, topic: Topic): Promise<Topic> {
  if (ctx.tuning.topicCacheMs > 0) await sleep(ctx.clock, ctx.tuning.topicCacheMs);
  return topic;
}

async function place(ctx: Context, topic: Pick<Topic, "id" | "replicationFactor" | "partitionCount">, count: number) {
  if (count === 0) return [];
  const { replicationFactor, partitionCount: firstPartition } = topic;
  const cluster = await readCluster(ctx);
  const isOnline = (id: BrokerId) => statusOf(cluster, id).state === "online";
  const online = [...ctx.brokers.values()].filter(({ id }) => isOnline(id));
  // Brokers that are out of service are used only when needed, and then, like remote ones, never to lead.
  const everyBroker = [...ctx.brokers.values()].map((broker) => ({
    ...broker,
    remote: broker.remote || !isOnline(broker.id),
  }));
  const candidates = online.length >= replicationFactor ? online : everyBroker;
  // Each topic starts at a different broker, so that one broker does not lead all the small topics.
  const rotation = Number.parseInt(topic.id.slice(0, 5), 36);
  return placeReplicas(candidates, { replicationFactor, firstPartition, count, rotation });
}

function checkedCount(count: number): number {
  if (Number.isInteger(count) && count >= 1 && count <= limits.partitionsPerTopicMax) return count;
  throw new LogError("INVALID_REQUEST", `partitions must be from 1 to ${limits.partitionsPerTopicMax}, not ${count}`);
}

function checkAssignment(ctx: Context, given: NewTopic, assignment: readonly (readonly BrokerId[])[]): void {
  for (const replicas of assignment) checkReplicaList([...ctx.brokers.keys()], replicas);
  if (given.partitions !== undefined && given.partitions !== assignment.length) {
    throw new LogError(
      "INVALID_REQUEST",
      `assignment lists ${assignment.length} partitions, but partitions is ${given.partitions}`,
    );
  }
  const replicationFactor = given.replicationFactor ?? assignment[0]?.length;
  const odd = assignment.findIndex((replicas) => replicas.length !== replicationFactor);
  if (odd >= 0) {
    const detail = `assignment gives partition ${odd} ${assignment[odd]?.length} replicas, where ${replicationFactor} are wanted`;
    throw new LogError("INVALID_REPLICATION_FACTOR", detail);
  }
}
