import { StartupError } from "../server/startup-error.ts";
import { mapLimited } from "../shared/concurrency.ts";
import type { Context } from "../shared/ports/context.ts";
import type { Key } from "../shared/ports/table.ts";
import { assignedTo } from "../shared/protocol/head.ts";
import { partitionOf } from "../shared/protocol/topic.ts";
import { decodeHead, headKey } from "../shared/store/table/heads.ts";
import { listTopics } from "../shared/store/table/topics.ts";

const topicsPerPage = 100;
const readsAtOnceMax = 16;

/** The key of every partition's head. It refuses a server that lacks a broker which one of them uses. */
export async function existingHeads(ctx: Context): Promise<Key[]> {
  const keys: Key[] = [];
  let cursor: string | undefined;
  do {
    const page = await listTopics(ctx, { limit: topicsPerPage, cursor });
    for (const topic of page.topics) {
      for (let partition = 0; partition < topic.partitionCount; partition++) {
        keys.push(headKey(partitionOf(topic, partition)));
      }
    }
    cursor = page.nextCursor;
  } while (cursor !== undefined);

  let highest = { broker: 0, holds: "" };
  await mapLimited(keys, readsAtOnceMax, async (key) => {
    const item = await ctx.table.get(key);
    if (!item) return;
    const head = decodeHead(item);
    const broker = Math.max(...assignedTo(head));
    if (broker > highest.broker) highest = { broker, holds: `partition ${head.id.partition} of ${head.id.topic}` };
  });
  if (highest.broker <= ctx.brokers.size) return keys;
  const { broker, holds } = highest;
  throw new StartupError(
    `--brokers ${ctx.brokers.size} is too few: broker ${broker} holds a replica of ${holds}; start with --brokers ${broker}, and reassign its partitions before dropping it`,
  );
}
