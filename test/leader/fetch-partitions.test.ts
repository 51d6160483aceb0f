import { expect, test, vi } from "vitest";
import { createTopic } from "../../engine/admin/topics.ts";
import { payloadOfRecords } from "../../engine/leader/payload.ts";
import { fetchPartitions } from "../../engine/service/fetch.ts";
import { produceToPartition } from "../../engine/service/produce.ts";
import { administrator, onTopic } from "../../shared/protocol/scopes.ts";
import { isHeadKey } from "../../shared/store/table/head-item.ts";
import { memoryContext } from "../support/memory-context.ts";

const record = { key: null, value: Buffer.alloc(500), headers: [] };
const at = (topic, partition, fields = {}) => ({ topic, partition, offset: 0, maxBytes: 1e6, ...fields });
const summaryOf = (results) => results.map((it) => it.code ?? it.batches.map(({ baseOffset }) => baseOffset));

/** The topics `a` and `b`, with two partitions each, and `batches` batches of one size in every partition. */
async function twoTopics(batches) {
  const { ctx } = memoryContext();
  const call = { ctx, caller: administrator, limits: { readMsMax: 600_000, responseBytesMax: 1e8 } };
  const all = [at("a", 0), at("a", 1), at("b", 0), at("b", 1)];
  const [{ config }] = await Promise.all(["a", "b"].map((name) => createTopic(ctx, { name, partitions: 2 })));
  const payload = () => payloadOfRecords(config, [record], ctx.clock.now());
  const append = (target) => produceToPartition(call, target, { payload, acks: "all", timeoutMs: 25_000 });
  for (const target of all) for (let n = 0; n < batches; n++) await append(target);
  const [gets, reads] = [
    vi.spyOn(ctx.table, "get"),
    [...ctx.brokers.values()].map((it) => vi.spyOn(it.objects, "get")),
  ];
  return {
    all,
    append,
    size: payload().bytes.length,
    headReads: () => gets.mock.calls.filter(([key]) => isHeadKey(key)).length,
    objectReads: () => reads.flatMap((spy) => spy.mock.calls).length,
    fetch: (request, more = {}) =>
      fetchPartitions({ ...call, ...more }, { partitions: all, maxBytes: 1e7, minBytes: 1, waitMs: 0, ...request }),
  };
}

test("a fetch of several topics reads each head once", async () => {
  const { fetch, headReads } = await twoTopics(2);
  expect(summaryOf(await fetch({}))).toEqual(Array(4).fill([0, 1]));
  expect(headReads()).toBe(4);
});

test("each partition has its own error, and an error ends the wait", async () => {
  const { fetch } = await twoTopics(1);
  const caller = { id: "reader", scopes: [onTopic("consume", "a*")] };
  const partitions = [at("b", 0), at("a", 0), at("a", 2), at("absent", 0), at("a", 1, { offset: 9 })];
  const waiting = { minBytes: 1e6, waitMs: 400_000 };
  const unknown = "UNKNOWN_TOPIC_OR_PARTITION";
  const results = await fetch({ ...waiting, partitions }, { caller });
  expect(summaryOf(results)).toEqual(["FORBIDDEN", [0], unknown, unknown, "OFFSET_OUT_OF_RANGE"]);
  expect(summaryOf(await fetch({ ...waiting, partitions: partitions.slice(4) }))).toEqual(["OFFSET_OUT_OF_RANGE"]);
});

test("earlier partitions fill the response, and the rest give their watermarks without being read", async () => {
  const { fetch, size, objectReads } = await twoTopics(2);
  const results = await fetch({ maxBytes: 3.5 * size });
  expect(summaryOf(results)).toEqual([[0, 1], [0], [], []]);
  expect(results.map(({ nextOffset }) => nextOffset)).toEqual([2, 1, 0, 0]);
  expect(results.map(({ highWatermark }) => highWatermark)).toEqual([2, 2, 2, 2]);
  expect(objectReads()).toBe(4);
});

test("only the response's first batch may pass a limit", async () => {
  const { fetch, size } = await twoTopics(2);
  const small = { maxBytes: 1 };
  const partitions = [at("a", 0, { offset: 2 }), at("a", 1, small), at("b", 0, small), at("b", 1, { maxBytes: size })];
  expect(summaryOf(await fetch({ partitions }))).toEqual([[], [0], [], [0]]);
  expect(summaryOf(await fetch({ partitions, maxBytes: 0 }))).toEqual([[], [0], [], []]);
});

test("a fetch waits for its minimum of bytes, and reads no batch twice", async () => {
  const { fetch, all, append, size, objectReads } = await twoTopics(0);
  const fetching = fetch({ minBytes: 3 * size, waitMs: 400_000 });
  for (const target of [all[3], all[0], all[3]]) await append(target);
  expect(summaryOf(await fetching)).toEqual([[0], [], [], [0, 1]]);
  expect(objectReads()).toBe(3);
});

test("when the wait is over, a fetch gives what it has", async () => {
  const { fetch } = await twoTopics(1);
  expect(summaryOf(await fetch({ minBytes: 1e6, waitMs: 20 }))).toEqual(Array(4).fill([0]));
});

test("a fetch whose caller has gone stops waiting, and reads nothing more", async () => {
  const { fetch, headReads } = await twoTopics(0);
  const gone = new AbortController();
  const fetching = fetch({ waitMs: 400_000 }, { signal: gone.signal });
  await vi.waitFor(() => expect(headReads()).toBe(4));
  gone.abort();
  expect(summaryOf(await fetching)).toEqual([[], [], [], []]);
  expect(headReads()).toBe(4);
});
