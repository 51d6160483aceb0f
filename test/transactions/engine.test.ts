import { describe, expect, test } from "vitest";
import { deleteRecords } from "../../engine/admin/operations.ts";
import { createTopic } from "../../engine/admin/topics.ts";
import { runTask } from "../../engine/controller/tasks.ts";
import { changeMembership } from "../../engine/isr/membership.ts";
import { fetchBatches, recordsOf } from "../../engine/leader/fetch.ts";
import { withGroupCommit } from "../../engine/leader/group-commit/group-commit.ts";
import { payloadOfRecords } from "../../engine/leader/payload.ts";
import { maintainNow } from "../../engine/segments/maintenance.ts";
import { addToTransaction, endTransaction, initProducer } from "../../engine/transactions/coordinator.ts";
import { commitOffsets } from "../../engine/transactions/offsets.ts";
import { transact } from "../../engine/transactions/one-request.ts";
import { splitBatches } from "../../shared/kafka/batch.ts";
import { asTransactional } from "../../shared/kafka/batch-header.ts";
import { encodeMarker, markerBytes } from "../../shared/kafka/transactions.ts";
import { partitionOf } from "../../shared/protocol/topic.ts";
import { readCursor } from "../../shared/store/table/cursors.ts";
import { readHead } from "../../shared/store/table/heads.ts";
import { listEvents } from "../../shared/store/table/history.ts";
import { Deadline } from "../../shared/waiting.ts";
import { Cluster } from "../simulator/kernel/cluster.ts";
import { always } from "../simulator/kernel/pause.ts";

const group = { name: "billing", id: "g1" };
const minute = 60_000;

async function scene(config = {}) {
  const cluster = new Cluster();
  const assignment = [
    [1, 2, 3],
    [1, 2, 3],
  ];
  const topic = await cluster.call((ctx) => createTopic(ctx, { name: "t", assignment, config }));
  const ids = [partitionOf(topic, 0), partitionOf(topic, 1)];
  const call = (work) => cluster.call((ctx) => work({ ctx, deadline: new Deadline(ctx.clock, 20_000) }));
  const payloadOf = (text) => {
    const [key, value] = text.split("=");
    return payloadOfRecords(
      topic.config,
      [{ key: Buffer.from(key), value: Buffer.from(value ?? key), headers: [] }],
      cluster.now,
    );
  };
  const fetch = (partition = 0, more = {}) =>
    cluster.call((ctx) =>
      fetchBatches(ctx, { id: ids[partition], offset: "earliest", maxRecords: 99, maxBytes: 1e6, waitMs: 0, ...more }),
    );
  const values = async (...args) => [...recordsOf(await fetch(...args))].map(({ value }) => `${Buffer.from(value)}`);

  async function producer(name = "p", timeoutMs = minute) {
    const identity = await call((c) => initProducer(c, { name, timeoutMs }));
    const { producerId, epoch: producerEpoch } = identity;
    const sequences = [0, 0];
    async function write(text, partition = 0) {
      const payload = payloadOf(text);
      const { bytes } = asTransactional(splitBatches(payload.bytes)[0], producerId, producerEpoch);
      const sequence = { producerId, producerEpoch, firstSequence: sequences[partition] };
      const request = {
        id: ids[partition],
        payload: { ...payload, bytes },
        acks: "all",
        sequence,
        transaction: { name },
        timeoutMs: 9_000,
      };
      const outcome = await cluster.call((ctx) => withGroupCommit(ctx, (appender) => appender.append(request)));
      if (outcome.kind === "failed") throw outcome.error;
      sequences[partition]++;
    }
    const add = (partition = 0) => call((c) => addToTransaction(c, identity, { partitions: [ids[partition]] }));
    return {
      write,
      add,
      send: (text, partition = 0) => add(partition).then(() => write(text, partition)),
      offset: (offset) =>
        call((c) =>
          commitOffsets(c, identity, [{ group, id: ids[0], position: { offset, leaderEpoch: 0 } }], async () => {}),
        ),
      end: (outcome) => call((c) => endTransaction(c, identity, outcome)),
    };
  }

  return {
    cluster,
    ids,
    fetch,
    values,
    producer,
    maintain: () => cluster.call((ctx) => maintainNow(ctx, topic, 0, minute)),
    task: (task) => cluster.call((ctx) => runTask(ctx, task)),
    committed: async () => (await cluster.call((ctx) => readCursor(ctx, group, ids[0]))).committed?.offset,
    transact: (name, texts, offsets = [], digest = texts.join()) => {
      const batches = texts.map((text, partition) => ({ id: ids[partition], payload: payloadOf(text) }));
      const moves = offsets.map(([from, offset]) => ({
        group,
        id: ids[0],
        from,
        position: { offset, leaderEpoch: 0 },
      }));
      return cluster.call((ctx) => transact(ctx, { name, digest, batches, offsets: moves, timeoutMs: 9_000 }));
    },
  };
}

test("a marker has the bytes that Kafka's has", () => {
  const { bytes } = encodeMarker({ producerId: 7, producerEpoch: 0, outcome: "commit" }, 1000);
  expect(Buffer.from(bytes).toString("hex")).toBe(
    "0000000000000000000000420000000002fff0903e00300000000000000000000003e800000000000003e800000000000000070000ffffffff000000012000000008000000010c00000000000000",
  );
  expect(bytes.length).toBe(markerBytes);
});

describe("a Kafka producer's transaction", () => {
  test("shows its records and its offset only once it commits", async () => {
    const log = await scene();
    const p = await log.producer();
    await p.send("a");
    await p.send("b", 1);
    await p.offset(5);
    expect([await log.values(), await log.values(1), await log.committed()]).toEqual([[], [], undefined]);
    expect(await log.values(0, { isolation: "read_uncommitted" })).toEqual(["a"]);
    await p.end("commit");
    expect([await log.values(), await log.values(1), await log.committed()]).toEqual([["a"], ["b"], 5]);
    expect(await log.fetch()).toMatchObject({ nextOffset: 2, lastStableOffset: 2, highWatermark: 2 });
  });

  test("stays hidden once aborted, in the tail, in segments and on every replica", async () => {
    const log = await scene();
    const [p, q] = [await log.producer("p"), await log.producer("q")];
    await p.send("aborted");
    await q.send("kept");
    await q.end("commit");
    await log.maintain();
    expect(await log.values()).toEqual([]);
    await p.end("abort");
    await p.send("later");
    await p.end("commit");
    expect(await log.values()).toEqual(["kept", "later"]);
    await log.maintain();
    for (const replica of [1, 2, 3]) expect(await log.values(0, { replica })).toEqual(["kept", "later"]);
    expect((await log.fetch(0, { unfiltered: true, maxRecords: 1 })).aborted).toMatchObject([
      { firstOffset: 0, lastOffset: 3 },
    ]);
  });

  test("stays hidden when its first records are deleted", async () => {
    const log = await scene();
    const p = await log.producer();
    await p.send("a");
    await p.send("b");
    await log.cluster.call((ctx) => deleteRecords(ctx, log.ids[0], 1));
    await p.end("abort");
    expect(await log.fetch()).toMatchObject({ batches: [], nextOffset: 3 });
  });

  test("replaces no key once aborted, and its marker goes as a tombstone does", async () => {
    const log = await scene({ "cleanup.policy": "compact", "delete.retention.ms": 1_000 });
    const p = await log.producer();
    await p.send("k=old");
    await p.end("commit");
    await p.send("k=aborted");
    await log.maintain();
    await p.end("abort");
    await log.maintain();
    expect(await log.values(0, { isolation: "read_uncommitted" })).toEqual(["old"]);
    expect((await log.fetch(0, { unfiltered: true })).batches).toHaveLength(3);
    await log.cluster.runFor(minute);
    await log.maintain();
    expect(await log.fetch(0, { unfiltered: true })).toMatchObject({ batches: [{ baseOffset: 0 }], aborted: [] });
  });

  test("is aborted, and its producer fenced, by a second producer of that name", async () => {
    const log = await scene();
    const zombie = await log.producer();
    await zombie.send("a");
    const successor = await log.producer();
    await expect(zombie.write("b")).rejects.toMatchObject({ code: "INVALID_PRODUCER_EPOCH" });
    await expect(zombie.end("commit")).rejects.toMatchObject({ code: "PRODUCER_FENCED" });
    await successor.send("c");
    await successor.end("commit");
    expect(await log.values()).toEqual(["c"]);
  });

  test("takes no records in a partition that it has not added", async () => {
    const p = await (await scene()).producer();
    await p.add(0);
    await expect(p.write("a", 1)).rejects.toMatchObject({ code: "INVALID_TXN_STATE" });
  });

  test("is aborted by the sweep after its timeout", async () => {
    const log = await scene();
    await (await log.producer()).send("a");
    await log.transact("other", ["b"]);
    await log.task({ kind: "sweep" });
    expect(await log.values()).toEqual([]);
    await log.cluster.runFor(minute);
    await log.task({ kind: "sweep" });
    expect(await log.values()).toEqual(["b"]);
    expect(log.cluster.metrics.get("OldestTransactionSeconds")).toBe(61);
  });

  test("gets its marker again after an unclean election has removed it, with an event", async () => {
    const log = await scene();
    const change = (made) =>
      log.cluster.call(async (ctx) => changeMembership(ctx, await readHead(ctx, log.ids[0]), made, "test"));
    const p = await log.producer();
    await p.send("a");
    await change({ kind: "shrink", broker: 3 });
    await p.send("b");
    await p.end("abort");
    await change({ kind: "elect", live: [3], unclean: true });
    expect(await log.values()).toEqual([]);
    await log.task({ kind: "visit", partition: log.ids[0] });
    expect(await log.fetch()).toMatchObject({ batches: [], nextOffset: 2, lastStableOffset: 2 });
    const { events } = await log.cluster.call((ctx) => listEvents(ctx, log.ids[0], { limit: 99 }));
    expect(events.filter(({ type }) => type === "transaction")).toHaveLength(2);
  });
});

describe("a transaction in one request", () => {
  test("happens once, however often it is sent", async () => {
    const log = await scene();
    const first = await log.transact("k", ["a", "b"], [[0, 2]]);
    expect(await log.transact("k", ["a", "b"], [[0, 2]])).toEqual({ ...first, duplicate: true });
    await expect(log.transact("k", ["c"])).rejects.toMatchObject({ code: "IDEMPOTENCY_KEY_REUSED" });
    expect([await log.values(), await log.values(1), await log.committed()]).toEqual([["a"], ["b"], 2]);
  });

  test("leaves nothing if its input has already been consumed", async () => {
    const log = await scene();
    await log.transact("k1", ["a"], [[0, 2]]);
    await expect(log.transact("k2", ["again"], [[0, 3]])).rejects.toMatchObject({
      code: "OFFSET_MISMATCH",
      facts: { written: "no" },
    });
    await log.transact("k3", ["b"], [[2, 3]]);
    expect([await log.values(), await log.committed()]).toEqual([["a", "b"], 3]);
  });

  test("whose function died is aborted by a reader that it holds up, and can be sent again", async () => {
    const log = await scene();
    const isCommit = (call) => call.item?.state?.state === "ending";
    const cure = always(log.cluster, isCommit, { kind: "kill", sent: false });
    await expect(log.transact("k", ["first try"])).rejects.toThrow(/died/);
    cure();
    const tasks = [];
    log.cluster.onTask = (task) => tasks.push(task);
    await log.cluster.runFor(10_000);
    await log.fetch();
    await log.task(tasks[0]);
    expect(await log.fetch()).toMatchObject({ batches: [], nextOffset: 2 });
    await log.transact("k", ["second try"]);
    expect(await log.values()).toEqual(["second try"]);
  });
});
