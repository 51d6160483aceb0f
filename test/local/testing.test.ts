import { execFile } from "node:child_process";
import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { buildPushEvent, decodePushEvent, startCairnlog } from "../../local/testing.ts";
import { patiently } from "../client/cluster.ts";
import { removeFolder, scratchFolder } from "../support/scratch.ts";

async function start(options) {
  const log = await startCairnlog(options);
  onTestFinished(log.stop);
  return log;
}

function scratch() {
  const folder = scratchFolder();
  onTestFinished(() => removeFolder(folder));
  return folder;
}

const records = [
  { key: "k", value: { id: 9007199254740993n }, headers: { city: "Zürich" }, timestamp: 5 },
  { value: Uint8Array.of(255), timestamp: 6 },
  { key: "k", value: null, timestamp: 7 },
];

test.each(["unsigned", "signed"])(
  "a built event is the delivered one, and decodes, with %s bytes",
  async (headerBytes) => {
    const events = [];
    const consumers = [{ handler: (event) => events.push(event), topics: ["orders"], headerBytes }];
    const { client } = await start({ topics: { orders: { partitions: 2 } }, consumers });
    await client.append("orders", 1, records);
    await expect
      .poll(() => events, patiently)
      .toEqual([buildPushEvent("orders", records, { partition: 1, headerBytes })]);
    expect(decodePushEvent(events[0])).toEqual((await client.fetch("orders", 1)).records);
  },
);

test("several logs run at once, each with its own records, and one goes on without a broker", async () => {
  const { Response } = globalThis;
  const topics = { orders: { assignment: [[1, 2, 3]] } };
  const [one, other] = await Promise.all([start({ topics, adminKey: "secret" }), start({ topics })]);
  await one.failBroker(1);
  await one.client.produce("orders", [{ value: "a" }]);
  const isr = async () => (await one.client.admin.describePartition("orders", 0)).isr.toSorted();
  expect(await isr()).toEqual([2, 3]);
  await one.restoreBroker(1);
  await expect.poll(isr, patiently).toEqual([1, 2, 3]);
  expect((await other.client.fetch("orders", 0)).records).toEqual([]);
  await expect(other.failBroker(9)).rejects.toThrow(/broker 9/i);
  expect(globalThis.Response).toBe(Response);
});

test("each consumer gets its own topics, and one may be a TypeScript module", async () => {
  const folder = scratch();
  writeFileSync(join(folder, "topics.ts"), 'export enum Topic { Out = "out" }');
  const source =
    'import { Topic } from "./topics"; export const handler = (_: unknown) => [{ topic: Topic.Out, value: 1 }];';
  writeFileSync(join(folder, "copy.ts"), source);
  const seen = [];
  const { client } = await start({
    topics: { in: {}, out: {} },
    consumers: [
      { handler: (event) => seen.push(...decodePushEvent(event).map((it) => [it.topic, it.text()])), topics: ["out"] },
      { handler: join(folder, "copy.ts"), topics: ["in"], outputTopics: ["out"] },
    ],
  });
  await client.produce("in", [{ value: "a" }]);
  await expect.poll(() => seen, patiently).toEqual([["out", "1"]]);
  expect((await client.admin.listGroups()).map(({ name }) => name)).toEqual(["local-consumer", "local-consumer-copy"]);
});

const consumer = { handler() {}, topics: ["t"], group: "g" };

test.each([
  [{ topic: {} }, "no option topic"],
  [{ topics: ["orders"] }, "topics must be an object"],
  [{ topics: { orders: 3 } }, "topics.orders must be an object"],
  [{ consumers: [{ topics: ["t"] }] }, "handler must be a function"],
  [{ consumers: [consumer, consumer] }, "two have the group g"],
])("%j is refused", async (options, reason) => {
  await expect(startCairnlog(options)).rejects.toThrow(reason);
});

test("after a stop or a failed start, no file is left and the process ends by itself", async () => {
  const script = `
    import { startCairnlog } from "./local/testing.ts";
    await startCairnlog({ topics: { "no good": {} } }).catch(({ code }) => console.log(code));
    let called;
    const hung = new Promise((resolve) => (called = resolve));
    const handler = () => new Promise(called);
    const log = await startCairnlog({ topics: { t: {} }, consumers: [{ handler, topics: ["t"] }] });
    await log.client.produce("t", [{ value: 1 }]);
    await hung;
    await log.stop();
    await log.stop();
    console.log("stopped");`;
  const env = { ...process.env, TMPDIR: scratch(), TSX_DISABLE_CACHE: "1" };
  const args = ["--import", "tsx", "--input-type", "module", "--eval", script];
  expect(await promisify(execFile)(process.execPath, args, { env })).toEqual({
    stdout: "INVALID_TOPIC\nstopped\n",
    stderr: "",
  });
  expect(readdirSync(env.TMPDIR).filter((name) => name.startsWith("cairnlog"))).toEqual([]);
});
