import { type ErrorCode, LogError } from "../../shared/errors.ts";
import type { Context } from "../../shared/ports/context.ts";
import { allows, authorize, onTopic, type Principal } from "../../shared/protocol/scopes.ts";
import type { Topic } from "../../shared/protocol/topic.ts";
import type { Paging } from "../../shared/store/table/paging.ts";
import { refuseIfFrozen } from "../../shared/store/table/restore-guard.ts";
import * as store from "../../shared/store/table/topics.ts";
import { describePartitions, headsOf, type PartitionState } from "../admin/describe.ts";
import * as admin from "../admin/topics.ts";
import { type Call, operation, topicScope } from "./call.ts";
import { listVisible } from "./visible.ts";

export type TopicDescription = Readonly<{ topic: Topic; partitions: readonly PartitionState[] }>;

async function withPartitions(ctx: Context, topic: Topic): Promise<TopicDescription> {
  return { topic, partitions: await describePartitions(ctx, topic) };
}

/** The topic's settings alone, usually from the cache. */
export const getTopic = operation(topicScope("describe"), ({ ctx }, { topic }) => store.requireTopic(ctx, topic));

/** Also reads the head of every partition. */
export const describeTopic = operation(topicScope("describe"), async ({ ctx }, { topic }) =>
  withPartitions(ctx, await store.requireTopic(ctx, topic)),
);

/** Where each partition's replicas are, and which leads. */
export async function headsOfTopic({ ctx, caller }: Call, topic: Topic) {
  authorize(caller, onTopic("describe", topic.name));
  return headsOf(ctx, topic);
}

/** For a change that depends on the topic as it is, or that is only being checked. */
export const getTopicToAlter = operation(topicScope("admin"), ({ ctx }, { topic }) => store.requireTopic(ctx, topic));

/** Refuses what `createTopic` would, and stores nothing. */
export const checkNewTopic = operation(
  topicScope("admin"),
  ({ ctx, caller }, { topic: name }, settings: Omit<admin.NewTopic, "name">) =>
    admin.checkNewTopic(ctx, { ...settings, name }).catch((error: unknown) => {
      throw withoutHiddenTopic(error, caller, name);
    }),
);

export const createTopic = operation(
  topicScope("admin"),
  async ({ ctx, caller }, { topic: name }, settings: Omit<admin.NewTopic, "name">) => {
    const topic = await admin.createTopic(ctx, { ...settings, name }).catch((error: unknown) => {
      throw withoutHiddenTopic(error, caller, name);
    });
    return withPartitions(ctx, topic);
  },
);

export const alterTopic = operation(topicScope("admin"), async ({ ctx }, { topic }, changes: admin.TopicChanges) =>
  withPartitions(ctx, await admin.alterTopic(ctx, topic, changes)),
);

export const deleteTopic = operation(topicScope("admin"), ({ ctx }, { topic }) => admin.deleteTopic(ctx, topic));

/** The topics that the caller may describe. */
export function listTopics({ ctx, caller }: Call, first: Paging) {
  return listVisible(first, async (paging) => {
    await refuseIfFrozen(ctx);
    const { topics, nextCursor } = await store.listTopics(ctx, paging);
    return { items: topics.filter(({ name }) => allows(caller, onTopic("describe", name))), nextCursor };
  });
}

/** The same in one list, for Kafka's protocol, which has no pages. */
export async function allVisibleTopics({ ctx, caller }: Call): Promise<Topic[]> {
  const [topics] = await Promise.all([store.allTopics(ctx), refuseIfFrozen(ctx)]);
  return topics.filter(({ name, partitionCount }) => partitionCount > 0 && allows(caller, onTopic("describe", name)));
}

/** The refusals of a creation that may be about the topic which already holds the name. */
const aboutHolder: readonly ErrorCode[] = ["TOPIC_ALREADY_EXISTS", "REQUEST_TIMED_OUT", "UNKNOWN_TOPIC_OR_PARTITION"];

/** `a.b` collides with `a_b`, and a caller who may create one need not be allowed to see the other. */
function withoutHiddenTopic(error: unknown, caller: Principal, name: string): unknown {
  if (!(error instanceof LogError && aboutHolder.includes(error.code))) return error;
  const collides = (word: string) => word.replaceAll(".", "_") === name.replaceAll(".", "_");
  const named = error.message.split(/[^\w.-]+/).filter(collides);
  if (named.every((topic) => allows(caller, onTopic("describe", topic)))) return error;
  return new LogError("TOPIC_ALREADY_EXISTS", `the name ${name} is taken: names may not differ by . and _ alone`);
}
