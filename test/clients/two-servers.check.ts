import { expect, onTestFinished, test } from "vitest";
import { startEmulators } from "../adapters/emulators.ts";
import { eventually, range } from "../http/api.ts";
import { startCluster } from "./cluster.ts";
import { kcat } from "./processes.ts";

test("a group is spread over two server processes on one table, and outlives one of them", async () => {
  const emulators = await startEmulators();
  onTestFinished(() => emulators.close());
  const args = ["--endpoint", emulators.url];
  const servers = [await startCluster(args), await startCluster(args)];
  const [{ api }, doomed] = servers;
  const { name } = await api.createTopic({ partitions: 4 });
  const settings = [
    "auto.offset.reset=earliest",
    "session.timeout.ms=6000",
    "heartbeat.interval.ms=500",
    "auto.commit.interval.ms=500",
  ].flatMap((setting) => ["-X", setting]);
  const consumers = servers.map(({ bootstrap }) => kcat(bootstrap, ["-u", ...settings, "-G", "g", name]));
  const groupReaches = (shape: object) =>
    eventually(async () => expect(await api.get("/v1/groups/g")).toMatchObject(shape));
  const sent = [];
  function produceThrough({ bootstrap }, label: string) {
    const values = range(100).map((n) => `${label}-${n}`);
    sent.push(...values);
    const input = values.map((value) => `${value}:${value}\n`).join("");
    return kcat(bootstrap, ["-P", "-K", ":", "-X", "enable.idempotence=true", "-t", name], input).succeeded();
  }
  const eachIsReadOnce = () =>
    eventually(() => expect(consumers.flatMap(({ lines }) => lines()).sort()).toEqual(sent.toSorted()));

  await groupReaches({ members: Array(2).fill({ assignment: { length: 2 } }) });
  await Promise.all(servers.map((server, n) => produceThrough(server, `server${n}`)));
  await eachIsReadOnce();
  for (const consumer of consumers) expect(consumer.lines()).not.toEqual([]);
  await groupReaches({ offsets: Array(4).fill({ lag: 0 }) });

  await doomed.server.kill();
  await produceThrough(servers[0], "later");
  await groupReaches({ members: [{ assignment: { length: 4 } }] });
  await eachIsReadOnce();
});
