// The soak's Kafka and exactly-once traffic: Java producers, and a processor that copies what they write.
import assert from "node:assert/strict";
import { CairnlogClient } from "../../client/index.ts";
import { all } from "../../test/client/cluster.ts";
import { range } from "../../test/http/api.ts";
import { withTools } from "./tool-runner.ts";

const recordsPerRound = 600;
const recordsPerSecond = 20;

/** Runs rounds of half a minute, idempotent and transactional in turn, until `isOver`. Gives the check of what is stored. */
export async function runKafkaTraffic(server: Readonly<{ url: string }>, lagMs: number, isOver: () => boolean) {
  const connect = () => new CairnlogClient({ url: server.url, retryMs: 120_000 });
  const log = connect();
  for (const name of ["in", "out"]) await log.admin.createTopic({ name, config: { "replica.lag.time.max.ms": lagMs } });
  const { bootstrapServers } = await log.admin.kafka();
  const copy = (client: CairnlogClient, ending: object) =>
    client.process({ topics: ["in"], group: "copy", ...ending }, (records) =>
      records.map(({ value }) => ({ topic: "out", value })),
    );

  const stop = new AbortController();
  let rounds = 0;
  const producing = withTools(async (ask) => {
    for (; !isOver(); rounds++) {
      const flags = [
        "--topic",
        "in",
        "--num-records",
        recordsPerRound,
        "--throughput",
        recordsPerSecond,
        "--payload-monotonic",
      ];
      const transactional = rounds % 2 ? ["--transactional-id", "soak", "--transaction-duration-ms", 500] : [];
      await ask(
        "run",
        1,
        "ProducerPerformance",
        ...flags,
        ...transactional,
        "--producer-props",
        `bootstrap.servers=${bootstrapServers}`,
      );
    }
  });
  await Promise.all([producing.finally(() => stop.abort()), copy(log, { signal: stop.signal })]);

  return async () => {
    const restarted = connect();
    await copy(restarted, { stopAtEnd: true });
    const sent = range(rounds * recordsPerRound).map((at) => `${at % recordsPerRound}`);
    for (const topic of ["in", "out"]) {
      const stored = await all(restarted.consume({ topic, stopAtEnd: true }));
      assert.deepEqual(
        stored.map((record) => record.text()),
        sent,
        topic,
      );
    }
    return { "from Java, and copied once": sent.length };
  };
}
