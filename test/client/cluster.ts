import { afterAll, beforeAll, beforeEach } from "vitest";
import { CairnlogClient, type NewTopic } from "../../client/index.ts";
import { startTestServer } from "../support/server.ts";
import { startFront } from "./front.ts";

export async function all<T>(items: AsyncIterable<T>): Promise<T[]> {
  const list: T[] = [];
  for await (const item of items) list.push(item);
  return list;
}

export const numbers = (count: number, from = 0) => Array.from({ length: count }, (_, at) => `${from + at}`);

export const patiently = { timeout: 60_000, interval: 25 };

/** A server for the test file. `client` reaches it through `front`, and `direct` does not. */
export function useCluster(options?: Parameters<typeof startTestServer>[0]) {
  let made = 0;
  const cluster = {
    server: undefined as unknown as Awaited<ReturnType<typeof startTestServer>>,
    front: undefined as unknown as Awaited<ReturnType<typeof startFront>>,
    client: undefined as unknown as CairnlogClient,
    direct: undefined as unknown as CairnlogClient,
    async topic(layout: Omit<NewTopic, "name"> = {}) {
      return (await cluster.direct.admin.createTopic({ name: `t${made++}`, ...layout })).name;
    },
    /** A topic with the values "0", "1" and so on in every partition. */
    async filled(count: number, partitions = 1) {
      const topic = await cluster.topic({ partitions });
      const records = numbers(count).map((value) => ({ value }));
      for (let partition = 0; partition < partitions; partition++)
        await cluster.direct.append(topic, partition, records);
      return topic;
    },
    /** By partition, then offset. */
    async records(topic: string) {
      const records = await all(cluster.direct.consume({ topic, stopAtEnd: true, maxRecords: 10_000 }));
      return records.sort((a, b) => a.partition - b.partition);
    },
    values: async (topic: string) => (await cluster.records(topic)).map((record) => record.text()),
    async fault(broker: number, mode: string) {
      const headers = options?.adminKey ? { authorization: `Bearer ${options.adminKey}` } : undefined;
      const body = JSON.stringify({ mode });
      await fetch(`${cluster.server.url}/dev/brokers/${broker}/fault`, { method: "PUT", headers, body });
    },
  };
  beforeAll(async () => {
    cluster.server = await startTestServer(options);
    cluster.front = await startFront(cluster.server.url);
    cluster.client = new CairnlogClient({ url: cluster.front.url, key: options?.adminKey });
    cluster.direct = new CairnlogClient({ url: cluster.server.url, key: options?.adminKey });
  });
  beforeEach(() => {
    cluster.front.rule = undefined;
    cluster.front.seen.length = 0;
  });
  afterAll(async () => {
    await cluster.front?.close();
    await cluster.server?.close();
  });
  return cluster;
}
