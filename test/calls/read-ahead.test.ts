import { expect, test, vi } from "vitest";
import { deleteRecords } from "../../engine/admin/operations.ts";
import { fetchPartitions } from "../../engine/leader/fetch-partitions.ts";
import { mebibyte } from "../../shared/limits.ts";
import { range } from "../http/api.ts";
import { memoryLog } from "../support/memory-log.ts";

async function backlog() {
  const log = await memoryLog();
  await log.append(range(9));
  await log.seal();
  const get = vi.spyOn(log.ctx.brokers.get(1).objects, "get");
  async function fetch(offset, maxBytes = 1_200) {
    const partitions = [{ id: log.id, offset, maxBytes }];
    const [result] = await fetchPartitions(log.ctx, { partitions, maxBytes, minBytes: 1, waitMs: 0, timeoutMs: 5_000 });
    await new Promise(setImmediate);
    return result.code ?? result.batches.map(({ baseOffset }) => baseOffset);
  }
  const segmentsRead = () => get.mock.calls.flatMap(([key]) => /(\d)\.log$/.exec(key)?.[1] ?? []);
  return { log, get, fetch, segmentsRead };
}

test("a Kafka consumer's next sealed records are read before it asks, and only once", async () => {
  const { log, get, fetch, segmentsRead } = await backlog();
  expect(await fetch(0)).toEqual([0, 1, 2]);
  expect(log.ctx.caches.readsAhead.size).toBe(1);
  get.mockClear();
  expect(await fetch(3, 1_110)).toEqual([3, 4, 5]);
  expect(await fetch(6, 1_110)).toEqual([6, 7, 8]);
  expect([segmentsRead(), log.ctx.caches.readsAhead.size]).toEqual([["6"], 0]);
});

test("records that are deleted after they were read ahead are not served", async () => {
  const { log, fetch } = await backlog();
  await fetch(0);
  await deleteRecords(log.ctx, log.id, 5);
  expect([await fetch(3), await fetch(5, 1)]).toEqual(["OFFSET_OUT_OF_RANGE", [5]]);
});

test("a read ahead that meets damage leaves the next fetch to another replica", async () => {
  const { log, fetch } = await backlog();
  const store = log.stores.get(1);
  store.put(
    store.keys().find((key) => key.endsWith("3.log")),
    new Uint8Array(9),
  );
  await fetch(0, 1_110);
  expect(await fetch(3)).toEqual([3, 4, 5]);
});

test("nothing is read ahead past the bound on memory", async () => {
  const { log, fetch } = await backlog();
  log.ctx.caches.readsAhead.set("others", { bytes: 32 * mebibyte });
  await fetch(0);
  expect([...log.ctx.caches.readsAhead.keys()]).toEqual(["others"]);
});
