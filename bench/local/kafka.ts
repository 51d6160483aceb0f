import assert from "node:assert/strict";
import { eventually, uniqueName } from "../../test/http/api.ts";
import type { KafkaCluster } from "./kafka-cluster.ts";
import type { Failure, System } from "./system.ts";

type State = Readonly<{ leader: number | null; inSync: number }>;

/** Flushing, every replica syncs each append to disk. It is a topic's setting, so one cluster serves both. */
export type Mode = "flushing" | "defaults";

export function kafkaSystem({ ask }: KafkaCluster, mode: Mode): System {
  return {
    async createTopic() {
      const topic = uniqueName();
      await ask("create", topic, Number(mode === "flushing"));
      return topic;
    },
    deleteTopic: (topic) => ask("delete", topic),
    produce: (topic, { producers, records, recordBytes, ms }) =>
      ask("produce", topic, producers, records, recordBytes, ms),
    settle: async () => {},
    read: (topic) => ask("read", topic),
    deliver: (topic, ms) => ask("deliver", topic, ms),
  };
}

/** The longest wait of a producer on each of `topics` while their leader fails. A crashed broker stays down. */
export async function kafkaStalls({ ask, signal }: KafkaCluster, topics: Record<Mode, string>, failure: Failure) {
  const leaders = new Set<number | null>();
  for (const topic of Object.values(topics)) {
    await ask("begin", topic);
    await eventually(async () => assert.equal((await ask<State>("state", topic)).inSync, 3));
    leaders.add((await ask<State>("state", topic)).leader);
  }
  const [leader] = leaders;
  assert(leader && leaders.size === 1, "the topics share a leader");
  signal(leader, failure === "crash" ? "SIGKILL" : "SIGSTOP");
  const stallsMs = {
    flushing: await ask<number>("end", topics.flushing),
    defaults: await ask<number>("end", topics.defaults),
  };
  signal(leader, "SIGCONT");
  return stallsMs;
}
