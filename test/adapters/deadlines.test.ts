import { once } from "node:events";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { FaultyObjects } from "../../local/objects/faulty-objects.ts";
import { ChangeWatcher } from "../../server/watcher.ts";
import { PollingWatcher } from "../../shared/aws/polling-watcher.ts";
import { createS3Client, S3Objects } from "../../shared/aws/s3.ts";
import { systemClock } from "../../shared/clock.ts";
import { objectCallMsMax } from "../../shared/ports/objects.ts";
import { MemoryObjects } from "../support/memory-objects.ts";
import { clientConfig, startStub } from "./emulators.ts";

beforeEach(() => void vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout", "Date"] }));
afterEach(() => void vi.useRealTimers());

/** Follows a call: its `outcome` is "pending", "done" or the kind of its failure. */
function follow(call) {
  const followed = { outcome: "pending" };
  call.then(
    () => Object.assign(followed, { outcome: "done" }),
    (error) => Object.assign(followed, { outcome: error.failure }),
  );
  return async (laterMs = 0) => {
    await vi.advanceTimersByTimeAsync(laterMs);
    return followed.outcome;
  };
}

const bytes = Uint8Array.of(1);
const head = { pk: "p", sk: "head" };

test("an S3 body that stalls fails at the deadline, and its connection is closed", async () => {
  let stalling: (response) => void;
  const stalled = new Promise((resolve) => {
    stalling = resolve;
  });
  const stub = await startStub((_, response) =>
    response.writeHead(200, { "content-length": 10 }).write("half", () => stalling(response)),
  );
  const outcomeAfter = follow(
    new S3Objects(createS3Client(clientConfig(stub.url)), { bucket: "b-1", prefix: "" }).get("k"),
  );
  const closed = once(await stalled, "close");
  expect(await outcomeAfter(objectCallMsMax - 1)).toBe("pending");
  expect(await outcomeAfter(1)).toBe("unknown");
  await closed;
  await stub.close();
});

function faultyStore(fault) {
  const memory = new MemoryObjects({ pageKeysMax: 2 });
  const store = new FaultyObjects(memory.port, systemClock);
  store.setFault(fault);
  return { memory, store };
}

test("a store that is down refuses every call at once", async () => {
  const { memory, store } = faultyStore({ mode: "down" });
  for (const call of [
    store.put("k", bytes),
    store.get("k"),
    store.list(""),
    store.listFolders(""),
    store.delete([]),
  ].map(follow)) {
    expect(await call()).toBe("refused");
  }
  expect(memory.keys()).toEqual([]);
});

test("a slow store takes its delay, but no longer than the port allows", async () => {
  const { store } = faultyStore({ mode: "slow", delayMs: 300 });
  const delayed = follow(store.put("k", bytes));
  expect([await delayed(299), await delayed(1)]).toEqual(["pending", "done"]);
  store.setFault({ mode: "slow", delayMs: 2 ** 40 });
  const stuck = follow(store.get("k"));
  expect([await stuck(objectCallMsMax - 1), await stuck(1)]).toEqual(["pending", "unknown"]);
  expect(vi.getTimerCount()).toBe(0);
});

test.each([
  [{ mode: "none" }, "done"],
  [{ mode: "down" }, "refused"],
  [{ mode: "slow", delayMs: 50 }, "done"],
  [{ mode: "slow", delayMs: 500 }, "pending"],
])("a call that has slept 100 ms follows the new fault %o", async (fault, outcome) => {
  const { store } = faultyStore({ mode: "slow", delayMs: 9_000 });
  const sleeper = follow(store.put("k", bytes));
  await sleeper(100);
  store.setFault(fault);
  expect(await sleeper()).toBe(outcome);
});

test("a wipe empties a store that was down, and spares a put that came meanwhile", async () => {
  const { memory, store } = faultyStore({ mode: "down" });
  for (const key of "abcde") memory.put(key, bytes);
  await store.wipe();
  expect([memory.keys(), store.fault.mode]).toEqual([[], "none"]);
  for (const key of "abcde") memory.put(key, bytes);
  await Promise.all([store.wipe(), store.put("z", bytes)]);
  expect(memory.keys()).toEqual(["z"]);
});

test("the local watcher wakes at once for its own items, even for a change before the wait", async () => {
  const watcher = new ChangeWatcher(systemClock);
  const watch = watcher.watch([head]);
  watcher.changed(head);
  expect(await follow(watch.next(1_000))()).toBe("done");
  const waiting = follow(watch.next(1_000));
  watcher.changed({ ...head, pk: "other" });
  expect(await waiting(999)).toBe("pending");
  watcher.changed(head);
  expect(await waiting()).toBe("done");
  expect(await follow(watch.next(1_000))(1_000)).toBe("done");
});

test.each([
  [1, 28],
  [100, 16],
])("a deployed long poll of %i idle partitions looks %i times in 20 s", async (partitions, expected) => {
  const watch = new PollingWatcher(systemClock).watch(Array(partitions).fill(head));
  const end = Date.now() + 20_000;
  let looks = 0;
  for (; Date.now() < end; looks++)
    await Promise.all([watch.next(end - Date.now()), vi.advanceTimersToNextTimerAsync()]);
  expect([looks, Date.now()]).toEqual([expected, end]);
});

test.each([ChangeWatcher, PollingWatcher])("closing a watch ends its wait and its timer (%#)", async (Watcher) => {
  const watch = new Watcher(systemClock).watch([head]);
  const waiting = follow(watch.next(1_000));
  watch.close();
  expect([await waiting(), vi.getTimerCount()]).toEqual(["done", 0]);
});
