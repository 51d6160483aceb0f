import { expect, test } from "vitest";
import { tableCallMsMax } from "../../shared/ports/table.ts";
import { attempt } from "../../shared/store-error.ts";
import { sleep, timedOut, within } from "../../shared/waiting.ts";
import { Cluster } from "./kernel/cluster.ts";
import { FunctionDied } from "./kernel/invocation.ts";
import { gate, nth, once, pauseAt } from "./kernel/pause.ts";

const item = (sk) => ({ pk: "p", sk, f: 1 });
const stored = (cluster) => cluster.table.items().map(({ sk }) => sk);

test("an event fires only after every promise of the one before has settled", async () => {
  const cluster = new Cluster();
  const order = [];
  const chain = async () => {
    await cluster.sleep(5);
    for (let step = 0; step < 1_000; step++) await undefined;
    order.push("chain");
  };
  await cluster.run(Promise.all([chain(), cluster.sleep(5).then(() => order.push("next"))]));
  expect(order).toEqual(["chain", "next"]);
});

test("work that can never finish fails the run instead of hanging it", async () => {
  await expect(new Cluster().run(new Promise(() => {}))).rejects.toThrow("can never finish");
});

test("a bug in a function fails the run, even when its caller ignores the failure", async () => {
  const cluster = new Cluster();
  cluster.invoke("api", async () => JSON.parse("{")).catch(() => {});
  await expect(cluster.runFor(10)).rejects.toThrow(SyntaxError);
});

test.each([
  [{ kind: "fail", failure: "throttled" }, "throttled", []],
  [{ kind: "loseReply" }, "unknown", ["a"]],
  [{ kind: "hang" }, "unknown", []],
])("the fate %o", async (fate, failure, items) => {
  const cluster = new Cluster();
  once(cluster, /table.put/, fate);
  expect(await cluster.call((ctx) => attempt(ctx.table.put(item("a"))))).toMatchObject({ failure });
  await cluster.runFor(60_000);
  expect(stored(cluster)).toEqual(items);
});

test.each(["landLate", "delay"])("after the fate %s a call fails first and lands later", async (kind) => {
  const cluster = new Cluster();
  const { until, open } = gate();
  once(cluster, /table.put/, { kind, until });
  expect(await cluster.call((ctx) => attempt(ctx.table.put(item("a"))))).toMatchObject({ failure: "unknown" });
  expect(stored(cluster)).toEqual([]);
  open();
  await cluster.runFor(tableCallMsMax);
  expect(stored(cluster)).toEqual(["a"]);
});

test("a killed function makes no further call", async () => {
  const cluster = new Cluster();
  once(cluster, nth(2, /table.put/), { kind: "kill", sent: true });
  const putAll = async (ctx) => {
    for (const sk of "abc") await ctx.table.put(item(sk));
  };
  await expect(cluster.call(putAll)).rejects.toThrow(FunctionDied);
  await cluster.runFor(1_000);
  expect(stored(cluster)).toEqual(["a", "b"]);
});

test("a paused function goes on from pause to pause, and its deadlines wait for it", async () => {
  const cluster = new Cluster();
  const putAll = async (ctx) => {
    for (const sk of "abc") await ctx.table.put(item(sk));
  };
  const first = await pauseAt(cluster, /put p b/, (ctx) => within(ctx.clock, 100, putAll(ctx)));
  await cluster.runFor(60_000);
  expect(stored(cluster)).toEqual(["a"]);
  const second = await first.resumeUntil(/put/);
  expect(stored(cluster)).toEqual(["a", "b"]);
  expect(await second.resume()).not.toBe(timedOut);
  expect(stored(cluster)).toEqual(["a", "b", "c"]);
});

test("work left unawaited in a warm instance goes on only with its next invocation", async () => {
  const cluster = new Cluster({ warm: true });
  await cluster.call(async (ctx) => void sleep(ctx.clock, 10).then(() => ctx.table.put(item("a"))));
  await cluster.runFor(1_000);
  expect(stored(cluster)).toEqual([]);
  await cluster.call((ctx) => sleep(ctx.clock, 5));
  expect(stored(cluster)).toEqual(["a"]);
});
