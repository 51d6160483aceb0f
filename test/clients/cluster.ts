import { randomInt } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:net";
import { expect, onTestFailed, onTestFinished } from "vitest";
import { Api, range } from "../http/api.ts";
import { startChildServer } from "../support/server.ts";

const triesMax = 20;

/** The first of `count` free ports in a row. They are below those that the kernel gives out, so they stay free. */
export async function freePorts(count: number): Promise<number> {
  for (let tries = 0; tries < triesMax; tries++) {
    const first = randomInt(20_000, 32_000);
    const servers = range(count, first).map((port) => createServer().listen(port, "127.0.0.1"));
    const results = await Promise.allSettled(servers.map((server) => once(server, "listening")));
    await Promise.all(servers.map((server) => new Promise((resolve) => server.close(resolve))));
    if (results.every(({ status }) => status === "fulfilled")) return first;
  }
  throw new Error(`Found no ${count} free ports in a row`);
}

/** A server with three brokers, whose Kafka ports stay the same across a restart. It must log no error of its own. */
export async function startCluster(args: string[] = []) {
  const port = await freePorts(3);
  const server = await startChildServer({ args: ["--kafka-port", String(port), ...args] });
  onTestFailed(() =>
    console.error(
      `--- the server\n${server
        .log()
        .replace(/^.*Made a change.*\n/gm, "")
        .slice(-4_000)}`,
    ),
  );
  onTestFinished(async () => {
    await server.close();
    expect(server.log()).not.toMatch(/Closed a Kafka connection: (a request failed|a request is malformed|version)/);
  });
  const api = new Api(() => ({ url: server.url }));
  return {
    server,
    api,
    bootstrap: `127.0.0.1:${port}`,
    fault: (broker: number, mode: string, delayMs?: number) =>
      api.ok("PUT", `/dev/brokers/${broker}/fault`, { mode, delayMs }),
    /** Every committed record of a topic as text, a partition after the other. */
    async records(topic: string) {
      const { partitionCount } = await api.get(`/v1/topics/${topic}`);
      const read = async (partition: number) => {
        const records = await api.readAll(`/v1/topics/${topic}/partitions/${partition}`, "&encoding=utf8");
        return records.map((record) => ({ ...record, partition }));
      };
      return (await Promise.all(range(partitionCount).map(read))).flat();
    },
  };
}
