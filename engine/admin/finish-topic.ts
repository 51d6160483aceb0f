import { mapLimited } from "../../shared/concurrency.ts";
import type { Context } from "../../shared/ports/context.ts";
import { type Head, newHead, startedOn } from "../../shared/protocol/head.ts";
import { partitionOf, settingsOf, type Topic } from "../../shared/protocol/topic.ts";
import { retrying } from "../../shared/retry.ts";
import { putDescription } from "../../shared/store/objects/document.ts";
import { readCluster, statusOf } from "../../shared/store/table/brokers.ts";
import { allowedFormat } from "../../shared/store/table/cluster-format.ts";
import { createHead, readHead } from "../../shared/store/table/heads.ts";
import { createSchedule, scheduleMaintenance } from "../../shared/store/table/schedule.ts";
import { writeTopic } from "../../shared/store/table/topics.ts";
import { attempt, StoreError } from "../../shared/store-error.ts";
import { within } from "../../shared/waiting.ts";
import { changeMembership } from "../isr/membership.ts";

/** How long a caller waits for `finishTopic`. What is left then is done again by the next sweep. */
export const finishTopicMsMax = 22_000;
const partitionsAtOnce = 32;
/** A broker that misses the description gets it with its first manifest. */
const descriptionWaitMs = 1_000;

/**
 * Brings the heads into line with a topic's item, and only then lets its new partitions be seen. Anyone may do this,
 * any number of times. Returns the topic that has the name afterwards.
 */
export async function finishTopic(ctx: Context, topic: Topic): Promise<Topic | undefined> {
  const { unfinished, ...finished } = topic;
  if (!unfinished) return topic;
  const [cluster, format] = await Promise.all([readCluster(ctx), allowedFormat(ctx)]);
  const now = ctx.clock.now();

  await mapLimited(unfinished.newPartitions, partitionsAtOnce, async (assigned, index) => {
    const id = partitionOf(topic, topic.partitionCount + index);
    const statuses = assigned.map((broker) => statusOf(cluster, broker));
    const isHealthy = statuses.every(({ state, healthy }) => state === "online" && healthy);
    // The schedule comes first: a maintenance run is what removes a head that outlives its topic.
    await createSchedule(ctx, id, isHealthy ? null : now);
    const inService = statuses.filter(({ state }) => state !== "offline").map((status) => status.id);
    await retrying(ctx, () =>
      createHead(ctx, startedOn(newHead(id, assigned, settingsOf(topic), now, format), inService)),
    );
  });
  const existing = Array.from({ length: topic.partitionCount }, (_, partition) => partitionOf(topic, partition));
  await mapLimited(existing, partitionsAtOnce, (id) =>
    retrying(ctx, async () => {
      await applySettings(ctx, await readHead(ctx, id), topic);
      // Retention or compaction may be due sooner than was planned.
      await scheduleMaintenance(ctx, id, now + ctx.tuning.topicCacheMs);
    }),
  );
  const described = Promise.all([...ctx.brokers.keys()].map((broker) => attempt(putDescription(ctx, broker, topic))));
  await within(ctx.clock, descriptionWaitMs, described);
  return writeTopic(
    ctx,
    { ...finished, partitionCount: topic.partitionCount + unfinished.newPartitions.length },
    topic,
  );
}

async function applySettings(ctx: Context, head: Head, topic: Topic): Promise<void> {
  if (head.settings.topicVersion >= topic.version) return;
  const next = await changeMembership(
    ctx,
    head,
    { kind: "configure", settings: settingsOf(topic) },
    "the config changed",
  );
  if (next.settings.topicVersion < topic.version) throw new StoreError("unknown", "an election got in the way");
}
