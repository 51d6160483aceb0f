import { expect, test, vi } from "vitest";
import { fetchPartitions } from "../../engine/leader/fetch-partitions.ts";
import { SharedHeads } from "../../engine/leader/shared-heads.ts";
import { ChangeWatcher } from "../../server/watcher.ts";
import { headKey } from "../../shared/store/table/heads.ts";
import { memoryLog } from "../support/memory-log.ts";

const settled = () => new Promise(setImmediate);

async function waitingAt(log, offset) {
  const watcher = new ChangeWatcher(log.ctx.clock);
  const get = vi.fn(log.ctx.table.get);
  const ctx = { ...log.ctx, watcher, table: { ...log.ctx.table, get } };
  const request = { maxBytes: 1e6, minBytes: 1, waitMs: 60_000, timeoutMs: 90_000, sharedHeads: new SharedHeads(ctx) };
  const fetching = fetchPartitions(ctx, { ...request, partitions: [{ id: log.id, offset, maxBytes: 1e6 }] });
  await settled();
  get.mockClear();
  return {
    get,
    fetched: fetching.then(([result]) => result),
    report: (item) => watcher.changed(headKey(log.id), item),
  };
}

test("a waiting fetch is served from the head that its own process wrote, with no read", async () => {
  const log = await memoryLog();
  const { get, fetched, report } = await waitingAt(log, 0);
  await log.append([1]);
  report(log.table.get(headKey(log.id)));
  expect([(await fetched).nextOffset, get.mock.calls.length]).toEqual([1, 0]);
});

test("the late answer to an older write does not take a waiting fetch back", async () => {
  const log = await memoryLog();
  const old = log.table.get(headKey(log.id));
  await log.append([1]);
  const { fetched, report } = await waitingAt(log, 1);
  report(old);
  await settled();
  await log.append([2]);
  report(log.table.get(headKey(log.id)));
  expect(await fetched).toMatchObject({ startOffset: 1, nextOffset: 2 });
});

test("a write that is reported while another is being taken in is not missed", async () => {
  const log = await memoryLog();
  await log.append([1]);
  const { fetched, report } = await waitingAt(log, 1);
  await log.seal();
  const sealed = log.table.get(headKey(log.id));
  await log.append([2]);
  report(sealed);
  report(log.table.get(headKey(log.id)));
  expect(await fetched).toMatchObject({ nextOffset: 2 });
});
