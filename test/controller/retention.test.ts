import { expect, test } from "vitest";
import { payloadOfBatches, payloadOfRecords } from "../../engine/leader/payload.ts";
import { produce } from "../../engine/leader/produce.ts";
import { encodeBatch } from "../../shared/kafka/batch.ts";
import { createCaches } from "../../shared/ports/caches.ts";
import { defaultConfig } from "../../shared/protocol/topic-config.ts";
import { decodeDocument, encodeDocument } from "../../shared/store/objects/document.ts";
import { readCatalog } from "../../shared/store/objects/manifests.ts";
import { listEvents } from "../../shared/store/table/history.ts";
import { requireTopic } from "../../shared/store/table/topics.ts";
import { hourMs, memoryLog } from "../support/memory-log.ts";

const dayMs = 24 * hourMs;
const lastYear = Date.now() - 365 * dayMs;
const [inSeconds, inMicroseconds] = [Math.floor(Date.now() / 1_000), Date.now() * 1_000];
const week = { "retention.ms": 7 * dayMs };

const recordAt = (timestamp) => ({ key: Buffer.from("k"), value: Buffer.from("1"), headers: [], timestamp });
const batchAt = (timestamps) => encodeBatch(timestamps.map(recordAt), { codec: "uncompressed" }).bytes;

async function logWith(config, ...batches) {
  const log = await memoryLog(config);
  for (const timestamps of batches) {
    const payload = payloadOfBatches(defaultConfig(3), batchAt(timestamps), log.ctx.clock.now());
    await produce(log.ctx, { id: log.id, payload, acks: "all", timeoutMs: 25_000 });
  }
  return log;
}

async function segmentsOf(log, ctx = log.ctx) {
  const head = await log.head();
  return (await readCatalog({ ctx, head, replica: head.replicas[0] })).segments;
}

const eventsOf = async (log) => (await listEvents(log.ctx, log.id, { limit: 10 })).events;

test.each([
  ["append", "last year's", [lastYear]],
  ["append", "seconds as", [inSeconds]],
  ["append", "no", [-1]],
  ["append", "microseconds as", [inMicroseconds]],
  ["record", "no", [-1]],
  ["record", "microseconds as", [inMicroseconds]],
  ["record", "old and missing", [lastYear, -1]],
])("with retention.basis=%s, records with %s timestamps stay for retention.ms", async (basis, _, timestamps) => {
  const log = await logWith({ ...week, "retention.basis": basis }, timestamps);
  await log.idle(6);
  expect([(await log.values()).length, await eventsOf(log)]).toEqual([timestamps.length, []]);
  await log.idle(1);
  expect(await log.values()).toEqual([]);
  expect(await eventsOf(log)).toMatchObject([{ type: "retention", reason: expect.stringContaining("retention.ms") }]);
});

test("with retention.basis=record, old records go at once, and an event says why", async () => {
  const log = await logWith({ ...week, "retention.basis": "record" }, [lastYear, lastYear]);
  await log.seal();
  expect(await log.values()).toEqual([]);
  expect((await eventsOf(log))[0].reason).toMatch(/^deleted offsets 0 to 1 .* counted from their timestamps$/);
});

test("a deletion by size names retention.bytes", async () => {
  const log = await logWith({ "retention.bytes": 0 }, [-1]);
  await log.seal();
  expect((await eventsOf(log))[0].reason).toMatch(/: retention.bytes is 0$/);
});

test.each([lastYear, inMicroseconds])("min.compaction.lag.ms counts from the append, not from %d", async (time) => {
  const log = await logWith({ "cleanup.policy": "compact", "min.compaction.lag.ms": hourMs }, [time], [time]);
  await log.seal();
  expect(await log.values()).toHaveLength(2);
  log.skip(hourMs + 1);
  await log.seal();
  expect(await log.values()).toHaveLength(1);
});

test("timestamps far apart do not split a segment", async () => {
  const log = await logWith(week, [inSeconds], [lastYear], [inMicroseconds]);
  await log.seal();
  expect(await segmentsOf(log)).toHaveLength(1);
});

test("a topic and a manifest that were stored without the newer fields open with defaults", async () => {
  const log = await logWith(week, [lastYear]);
  await log.seal();
  const { config } = await requireTopic(log.ctx, "orders");
  const [segment] = await segmentsOf(log);
  const without = (value, names) => JSON.parse(JSON.stringify(value, (key, at) => (names.test(key) ? undefined : at)));
  log.table.put(without(log.table.items("topics")[0], /^retention.basis$|^message.timestamp.*.max.ms$/));
  const { objects } = log.stores.get(1);
  for (const [key, bytes] of objects) {
    if (key.includes("/manifests/"))
      objects.set(
        key,
        encodeDocument("manifest", without(decodeDocument("manifest", bytes), /^firstAppendedAt$|^maxRecordTime$/)),
      );
  }
  const cold = { ...log.ctx, caches: createCaches() };
  expect((await requireTopic(cold, "orders")).config).toEqual(config);
  expect(await segmentsOf(log, cold)).toEqual([segment]);
});

test.each([
  ["records", (config, time) => payloadOfRecords(config, [1_000, time].map(recordAt), 1_000)],
  ["batches", (config, time) => payloadOfBatches(config, batchAt([1_000, time]), 1_000)],
])("the timestamp limits refuse %s, naming the record and the setting", (_, admit) => {
  const limited = { ...defaultConfig(3), "message.timestamp.before.max.ms": 100, "message.timestamp.after.max.ms": 10 };
  for (const time of [900, 1_010, -1]) expect(admit(limited, time).count).toBe(2);
  expect(() => admit(limited, 899)).toThrow(/records\[1\].*before.max.ms is 100/);
  expect(() => admit(limited, 1_011)).toThrow(/records\[1\].*after.max.ms is 10/);
  expect(admit({ ...limited, "message.timestamp.type": "LogAppendTime" }, 0).count).toBe(2);
  expect(admit(defaultConfig(3), inMicroseconds).count).toBe(2);
});
