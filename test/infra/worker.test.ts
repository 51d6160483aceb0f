import { expect, test, vi } from "vitest";
import { createTopic } from "../../engine/admin/topics.ts";
import { createApp } from "../../functions/api/app.ts";
import { StoreError } from "../../shared/store-error.ts";
import { Api } from "../http/api.ts";
import { memoryContext } from "../support/memory-context.ts";

const { ctx, queue } = memoryContext();
let refusedHead = "";
const refuses = (key) => key.sk === "head" && key.pk === refusedHead;
const table = {
  ...ctx.table,
  update: (key, ...rest) =>
    refuses(key) ? Promise.reject(new StoreError("refused", "no")) : ctx.table.update(key, ...rest),
};
vi.doMock("../../shared/lambda/settings.ts", () => ({ readSettings: () => ({}) }));
vi.doMock("../../shared/lambda/peers.ts", () => ({ connectPeers: () => ({}) }));
vi.doMock("../../shared/lambda/context.ts", () => ({
  createContext: () => ({ ...ctx, table }),
  lambdaHandler: (_ctx, handle) => handle,
}));
const { handler } = await import("../../functions/worker/lambda.ts");

const app = createApp(ctx, { access: { kind: "open" } });
const api = new Api({ url: "http://127.0.0.1" }, async (url, init) => app.fetch(new Request(url, init)));

/** Two partitions, and an event with a0, b0, a1, b1, a2 and b2 for them in turn. */
async function queued(name: string) {
  const topic = await createTopic(ctx, { name, partitions: 2 });
  const paths = [0, 1].map((partition) => `/v1/topics/${name}/partitions/${partition}`);
  const names = ["a0", "b0", "a1", "b1", "a2", "b2"];
  for (const [at, value] of names.entries()) await api.append(paths[at % 2], [value], "?acks=0");
  const Records = queue.messages
    .splice(0)
    .map(({ body, group }, at) => ({ messageId: names[at], body, attributes: { MessageGroupId: group } }));
  return { topic, Records, values: () => Promise.all(paths.map((P) => api.values(P))) };
}

const failures = async (Records) => (await handler({ Records })).batchItemFailures.map((item) => item.itemIdentifier);

test("a bad message is reported with those behind it in its partition, and the rest are written", async () => {
  const { Records, values } = await queued("garbled");
  expect(await failures(Records.with(2, { ...Records[2], body: "?" }))).toEqual(["a1", "a2"]);
  await expect.poll(values).toEqual([["a0"], ["b0", "b1", "b2"]]);
});

test("a partition that fails holds up no other, and a second delivery keeps order and doubles nothing", async () => {
  const { topic, Records, values } = await queued("refused");
  refusedHead = `head#${topic.id}#1`;
  expect(await failures(Records)).toEqual(["b0", "b1", "b2"]);
  refusedHead = "";
  expect(await failures(Records)).toEqual([]);
  await expect.poll(values).toEqual([
    ["a0", "a1", "a2"],
    ["b0", "b1", "b2"],
  ]);
});
