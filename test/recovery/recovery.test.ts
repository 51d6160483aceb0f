import { expect, test } from "vitest";
import { deleteRecords } from "../../engine/admin/operations.ts";
import { alterTopic, createTopic, deleteTopic } from "../../engine/admin/topics.ts";
import { runTask } from "../../engine/controller/tasks.ts";
import { planRecovery } from "../../engine/recovery/plan.ts";
import { recover, releaseHeld } from "../../engine/recovery/recover.ts";
import { readHead } from "../../shared/store/table/heads.ts";
import { requireTopic } from "../../shared/store/table/topics.ts";
import { StoreError } from "../../shared/store-error.ts";
import { range } from "../http/api.ts";
import { hourMs, memoryLog } from "../support/memory-log.ts";

test("a lost table is rebuilt from the one broker of three that survives", async () => {
  const log = await memoryLog();
  await alterTopic(log.ctx, "orders", { partitions: 2, config: { "max.message.bytes": 5_000 } });
  await log.append(range(20));
  await deleteRecords(log.ctx, log.id, 4);
  await log.seal();
  await log.append([20, 21]);
  log.restore([]);
  for (const broker of [1, 2]) log.stores.get(broker).objects.clear();

  const forecast = await planRecovery(log.ctx);
  expect([forecast.reason, log.table.items()]).toEqual(["the brokers were written with another table", []]);
  await recover(log.ctx, 0);

  expect(await requireTopic(log.ctx, "orders")).toMatchObject({
    partitionCount: 2,
    config: { "max.message.bytes": 5_000 },
  });
  expect(await readHead(log.ctx, log.id)).toMatchObject({ leader: 3, isr: [3], logEnd: 20, leaderEpoch: 100_000 });
  await log.sweep();
  await log.append([99]);
  for (const replica of [1, 2, 3]) expect(await log.values({ replica })).toEqual([...range(16, 4), 99]);
  await expect(log.fetch({ offset: 22, leaderEpoch: 0 })).rejects.toMatchObject({
    code: "LOG_TRUNCATED",
    facts: { divergedAt: 20 },
  });
});

test("what a recovery could not place is kept until it is released", async () => {
  const log = await memoryLog();
  await log.append(range(4));
  await log.seal();
  await log.append([4]);
  const before = log.keys();
  log.restore([]);
  await recover(log.ctx, 0);

  await log.idle();
  expect(log.keys()).toEqual(expect.arrayContaining(before));
  await releaseHeld(log.ctx);
  await log.idle();
  expect(log.keys().filter((key) => key.includes("/active/"))).toEqual([]);
  expect(await log.values()).toEqual(range(4));
});

test("a rewound table collects nothing, serves nothing, and resumes at the checkpoints in a higher epoch", async () => {
  const log = await memoryLog();
  await log.append(range(3));
  const backup = log.table.items();
  await log.sweep();
  await log.append(range(17, 3));
  await log.seal();
  await log.append([20]);
  log.restore(backup);
  const before = log.keys();

  // A maintenance run that comes before any sweep has noticed must not collect either.
  log.skip(48 * hourMs);
  await runTask(log.ctx, { kind: "visit", partition: log.id });
  await log.idle();
  expect(log.keys()).toEqual(expect.arrayContaining(before));
  expect(log.metrics.at(-1)).toEqual({ name: "CollectionFrozen", value: 1 });
  await expect(requireTopic(log.ctx, "orders")).rejects.toThrow(
    "frozen because the table is older than the brokers' objects",
  );

  await recover(log.ctx, 0);
  await log.idle();
  await log.append([99]);
  expect(await log.values()).toEqual([...range(20), 99]);
  await expect(log.fetch({ offset: 21, leaderEpoch: 0 })).rejects.toMatchObject({
    code: "LOG_TRUNCATED",
    facts: { divergedAt: 20 },
  });
  expect(await log.values({ offset: 20, leaderEpoch: 0 })).toEqual([99]);
});

test("unsealed records that a restored table still names are kept", async () => {
  const log = await memoryLog();
  await log.append(range(5));
  await log.seal();
  await log.append(range(20, 5));
  const backup = log.table.items();
  await log.sweep();
  log.restore(backup);

  await recover(log.ctx, 0);
  await log.idle();
  for (const replica of [1, 2, 3]) expect(await log.values({ replica })).toEqual(range(25));
});

test("offsets do not restart after retention has emptied the log", async () => {
  const log = await memoryLog({ "retention.ms": hourMs });
  await log.append(range(6));
  await log.idle();
  log.restore([]);
  await recover(log.ctx, 0);
  expect(await log.fetch()).toMatchObject({ logStartOffset: 6, highWatermark: 6 });
});

test("a broker that cannot be read is left out only on request, and its return freezes nothing", async () => {
  const log = await memoryLog();
  await log.append(range(6));
  await log.seal();
  log.restore([]);
  const refuse = () => Promise.reject(new StoreError("refused", "no route"));
  const without = new Map(log.ctx.brokers).set(1, {
    id: 1,
    objects: { get: refuse, put: refuse, listFolders: refuse },
  });

  await expect(recover({ ...log.ctx, brokers: without }, 0)).rejects.toThrow("pass --without 1");
  expect((await recover({ ...log.ctx, brokers: without }, 0, [1])).unreachable).toEqual([
    { broker: 1, reason: "no route" },
  ]);
  await log.idle();
  expect(await readHead(log.ctx, log.id)).toMatchObject({ leader: 1, isr: [1, 2, 3] });
  expect(await log.values({ replica: 1 })).toEqual(range(6));
});

test("of two topics with one name the later is restored, and the other's folder is left alone", async () => {
  const log = await memoryLog();
  await log.append(range(3));
  await log.seal();
  const before = log.keys();
  await deleteTopic(log.ctx, "orders");
  log.skip(1_000);
  const later = await createTopic(log.ctx, { name: "orders" });
  log.restore([]);

  const { unplaced } = await recover(log.ctx, 0);
  expect(unplaced).toEqual([{ folder: `orders-${log.id.topicId}/`, reason: "a later topic has its name" }]);
  await releaseHeld(log.ctx);
  await log.idle();
  expect((await requireTopic(log.ctx, "orders")).id).toBe(later.id);
  expect(log.keys()).toEqual(expect.arrayContaining(before));
});
