import { expect, test } from "vitest";
import { createTopic, deleteTopic } from "../../engine/admin/topics.ts";
import { changeResource } from "../../functions/deploy/resource.ts";
import { readConsumers } from "../../shared/store/table/consumers.ts";
import { identityOf, readScopes } from "../../shared/store/table/grants.ts";
import { findTopic } from "../../shared/store/table/topics.ts";
import { StoreError } from "../../shared/store-error.ts";
import { memoryContext } from "../support/memory-context.ts";
import { CustomResource } from "./custom-resource.ts";

function deployer(more = {}) {
  const ctx = { ...memoryContext().ctx, runPushSweep: async () => {}, ...more };
  return { ctx, resource: (stack?: string) => new CustomResource((event) => changeResource(ctx, event), stack) };
}

const layout = (buckets: Record<number, string>) => ({
  kind: "layout",
  tableName: "table",
  brokers: Object.entries(buckets).map(([id, bucket]) => ({ id: Number(id), bucket, prefix: `brokers/${id}/` })),
});
const topic = (more = {}) => ({
  kind: "topic",
  name: "orders",
  partitions: 1,
  config: {},
  deleteOnRemoval: false,
  ...more,
});
const consumer = (target: string) => ({
  kind: "consumer",
  consumer: { group: "billing", topics: ["orders"], target, timeoutMs: 3_000 },
});

test("a broker is dropped or moved only once it holds no replica, and a refusal can be rolled back", async () => {
  const { ctx } = deployer();
  // The function is updated before it is asked, so it may not know the broker in question.
  const declared = new CustomResource((event) => changeResource({ ...ctx, brokers: new Map() }, event));
  const first = layout({ 1: "a", 2: "a", 3: "a" });
  await declared.set(first);
  await createTopic(ctx, { name: "orders", assignment: [[1, 3]] });

  await expect(declared.set(layout({ 1: "a", 2: "a" }))).rejects.toThrow(/drops broker 3, .* such as orders\/0\./);
  await expect(declared.set(layout({ 1: "b", 2: "a", 3: "a" }))).rejects.toThrow(
    /moves broker 1 to s3:\/\/b\/brokers\/1\//,
  );
  await declared.set(first);
  await declared.set(layout({ 1: "a", 3: "a" }));
  await deleteTopic(ctx, "orders");
  await declared.set(layout({ 1: "a" }));
});

test("a topic grows and follows its config, and a rollback leaves its partitions", async () => {
  const { ctx, resource } = deployer();
  const declared = resource();
  await declared.set(topic());
  await declared.set(topic({ partitions: 3, config: { "retention.bytes": 5 } }));
  expect(await findTopic(ctx, "orders")).toMatchObject({ partitionCount: 3, config: { "retention.bytes": 5 } });
  await declared.set(topic());
  expect(await findTopic(ctx, "orders")).toMatchObject({ partitionCount: 3, config: { "retention.bytes": -1 } });
});

test("a topic taken out of the code is kept, and adopted when it is put back", async () => {
  const { ctx, resource } = deployer();
  const [first, second] = [resource(), resource()];
  await first.set(topic());
  const { id } = await findTopic(ctx, "orders");
  await first.remove();
  await second.set(topic({ deleteOnRemoval: true }));
  expect((await findTopic(ctx, "orders")).id).toBe(id);
  await second.remove();
  expect(await findTopic(ctx, "orders")).toBeUndefined();
});

test("rolling back a topic that could not be adopted does not delete it", async () => {
  const { ctx, resource } = deployer();
  await createTopic(ctx, { name: "orders" });
  const declared = resource();
  await expect(declared.set(topic({ replicationFactor: 2, deleteOnRemoval: true }))).rejects.toThrow(/factor of 3/);
  await declared.remove();
  expect(await findTopic(ctx, "orders")).toBeDefined();
});

test("a grant lasts while any stack declares it, and follows a replaced role", async () => {
  const { ctx, resource } = deployer();
  const scopes = [{ action: "produce", resource: "topic:orders" }];
  const arn = (name: string) => `arn:aws:iam::111111111111:role/${name}`;
  const held = (name: string) => readScopes(ctx, identityOf(arn(name)));
  const [shop, billing] = [resource("Shop"), resource("Billing")];
  for (const declared of [shop, billing]) await declared.set({ kind: "grant", principalArn: arn("old"), scopes });
  await shop.set({ kind: "grant", principalArn: arn("new"), scopes });
  expect([await held("old"), await held("new")]).toEqual([scopes, scopes]);
  await billing.remove();
  expect([await held("old"), await held("new")]).toEqual([[], scopes]);
});

test("a second stack cannot take a consumer's group, even by rolling back", async () => {
  const { ctx, resource } = deployer();
  const [owner, other] = [resource("Shop"), resource("Billing")];
  await owner.set(consumer("first"));
  await expect(other.set(consumer("second"))).rejects.toThrow(/already delivers for Shop\//);
  await other.remove();
  expect(await readConsumers(ctx)).toMatchObject([{ target: "first", batchSize: 100, headerBytes: "unsigned" }]);
  await owner.remove();
  expect(await readConsumers(ctx)).toEqual([]);
});

test("a permission that is slow to arrive is waited for", async () => {
  let tries = 0;
  const runPushSweep = async () => {
    if (++tries < 3) throw new StoreError("refused", "AccessDenied");
  };
  await deployer({ runPushSweep }).resource().set(consumer("first"));
  expect(tries).toBe(3);
});

test("a consumer whose creation fails halfway is removed by the rollback", async () => {
  const { ctx, resource } = deployer({ runPushSweep: () => Promise.reject(new Error("broken")) });
  const declared = resource();
  await expect(declared.set(consumer("first"))).rejects.toThrow("broken");
  await declared.remove();
  expect(await readConsumers(ctx)).toEqual([]);
});
