import { expect, test } from "vitest";
import { eventually, range } from "../http/api.ts";
import { cleanLogsTest, deployedStack } from "./deployment.ts";
import { deleteObjects, s3 } from "./emulator.ts";

const layout = (...ids: number[]) => ({ brokers: ids.map((id) => ({ id, storage: "bucket" })) });
const stack = deployedStack(layout(1, 2, 3));
const { api } = stack;

const P = "/v1/topics/orders/partitions/0";
const brokerIds = async () => (await api.get("/v1/brokers")).brokers.map(({ id }) => id);

test("with a bucket for each broker, the leader's can be lost and made again", async () => {
  expect(new Set([1, 2, 3].map((id) => stack.broker(id).bucket)).size).toBe(3);
  await api.createTopic({ name: "orders", assignment: [[1, 2, 3]] });
  await api.append(P, range(5));
  await api.maintain(P);
  await api.append(P, range(5, 5));

  const Bucket = stack.broker(1).bucket;
  await eventually(() => deleteObjects(Bucket).then(() => s3.deleteBucket({ Bucket })));
  expect(await api.append(P, range(5, 10))).toMatchObject({ baseOffset: 10, leaderEpoch: 1 });
  expect(await api.values(P)).toEqual(range(15));
  await api.reaches(P, { isr: [2, 3], osr: [1] });
  await stack.sweepUntil(async () => {
    expect((await api.get("/v1/brokers")).brokers[0]).toMatchObject({ id: 1, healthy: false });
  });

  await s3.createBucket({ Bucket });
  await stack.sweepUntil(async () => {
    expect((await api.get(P)).isr).toHaveLength(3);
    expect(await api.values(P, "&replica=1")).toEqual(range(15));
  });
});

test("a deploy that drops a broker with replicas is stopped, and changes nothing", async () => {
  await expect(stack.deploy(layout(1, 2))).rejects.toThrow(/drops broker 3, which still holds replicas.*orders\/0/);
  expect(await stack.status()).toBe("UPDATE_ROLLBACK_COMPLETE");
  expect(await brokerIds()).toEqual([1, 2, 3]);
  expect(await api.values(P, "&replica=3")).toEqual(range(15));
});

test("a redeploy adds a broker, and keeps the data and the key", async () => {
  const { key } = stack;
  await stack.deploy(layout(1, 2, 3, 4));
  expect(stack.key).toBe(key);
  expect(await brokerIds()).toEqual([1, 2, 3, 4]);
  expect(await api.values(P)).toEqual(range(15));
});

test("once its replicas have moved, a broker can be dropped", async () => {
  await api.ok("PUT", `${P}/assignment`, { replicas: [1, 2, 4] });
  await api.reaches(P, { isr: [1, 2, 4], osr: [], targetReplicas: null });
  await stack.deploy(layout(1, 2, 4));
  expect(await brokerIds()).toEqual([1, 2, 4]);
  await api.append(P, [15]);
  expect(await api.values(P, "&replica=4")).toEqual(range(16));
});

cleanLogsTest(stack);
