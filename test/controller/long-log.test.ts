import { expect, test, vi } from "vitest";
import { alterTopic } from "../../engine/admin/topics.ts";
import { runTask } from "../../engine/controller/tasks.ts";
import { compareCatalogs } from "../../engine/replicas/compare-catalogs.ts";
import { collectIfDue } from "../../engine/segments/garbage-collection.ts";
import { createCaches } from "../../shared/ports/caches.ts";
import { totalBytes } from "../../shared/protocol/segment.ts";
import { decodeDocument, encodeDocument } from "../../shared/store/objects/document.ts";
import { bytesIn, putManifest, readCatalog, readCatalogEnds } from "../../shared/store/objects/manifests.ts";
import { manifestKey } from "../../shared/store/objects/object-keys.ts";
import { skipByTime } from "../../shared/store/objects/segments.ts";
import { Deadline } from "../../shared/waiting.ts";
import { range } from "../http/api.ts";
import { hourMs, memoryLog } from "../support/memory-log.ts";

async function logOf(segments, config, replicas) {
  const log = await memoryLog(config, replicas);
  await log.append(range(3 * segments));
  await log.seal();
  await log.idle(2);
  const viewOf = async (index = 0) => {
    const head = await log.head();
    return { ctx: { ...log.ctx, caches: createCaches() }, head, replica: head.replicas[index] };
  };
  return { ...log, viewOf, logFiles: () => log.keys().filter((key) => key.endsWith(".log")) };
}

/** Beside a segment in the middle of the log, with an id that no manifest has. */
function plantOrphan(log) {
  const middle = log.logFiles().find((key) => key.endsWith("0045.log"));
  log.stores.get(1).put(middle.slice("1/".length).replace(/.(\/\d+\.log)$/, "zz$1"), new Uint8Array(1));
}

/** The store calls of sealing three more records and collecting what that leaves, with nothing cached. */
async function callsToSeal(segments) {
  const log = await logOf(segments);
  await log.append([1, 2, 3]);
  const spies = [...log.ctx.brokers.values()].flatMap(({ objects }) =>
    ["get", "put", "list"].map((op) => vi.spyOn(objects, op)),
  );
  const { id } = log;
  for (const _ of range(2)) {
    log.skip(hourMs);
    await runTask({ ...log.ctx, caches: createCaches() }, { kind: "visit", partition: id });
  }
  expect(log.logFiles()).toHaveLength(3 * (segments + 1));
  expect(log.keys().filter((key) => key.includes("/active/"))).toEqual([]);
  return spies.map(({ mock }) => mock.calls.filter(([key]) => !key.endsWith("manifests/")).length);
}

test("sealing, mirroring and collecting make the same calls on a log ten times as long", async () => {
  expect(await callsToSeal(100)).toEqual(await callsToSeal(10));
});

test("retention counts the bytes of chunks that it has not read, and what it drops is collected within hours", async () => {
  const log = await logOf(30);
  const { segments } = await readCatalog(await log.viewOf());
  const ends = await readCatalogEnds(await log.viewOf());
  expect([ends.segments.length, bytesIn(ends)]).toEqual([6, totalBytes(segments)]);

  await alterTopic(log.ctx, "orders", { config: { "retention.bytes": totalBytes(segments.slice(11)) } });
  for (const _ of range(3)) {
    log.skip(hourMs);
    await log.sweep();
  }
  expect(log.logFiles()).toHaveLength(3 * 19);
  for (const replica of [1, 2, 3]) expect(await log.values({ replica })).toEqual(range(57, 33));
});

test("a segment that never reached a manifest is found by the daily listing, which keeps all the others", async () => {
  const log = await logOf(30);
  const kept = log.logFiles();
  plantOrphan(log);
  expect(log.logFiles()).toHaveLength(kept.length + 1);
  await log.idle(2);
  expect(log.logFiles()).toEqual(kept);
});

test("collections that keep running out of time still come to list everything", async () => {
  const log = await logOf(30, {}, [1, 2]);
  const kept = log.logFiles();
  plantOrphan(log);
  let plan = { named: "", dueAt: 0, listAllAt: log.ctx.clock.now() + 24 * hourMs, resume: null };
  for (const _ of range(6)) {
    log.skip(6 * hourMs);
    do plan = await collectIfDue(log.ctx, await log.head(), { ...plan, dueAt: 0 }, new Deadline(log.ctx.clock, 0));
    while (plan.resume);
  }
  expect(log.logFiles()).toEqual(kept);
});

test("a chunk that is lost in the middle of the log is found by the daily listing, and repaired", async () => {
  const log = await logOf(30);
  const view = await log.viewOf();
  const { skipped } = await readCatalogEnds(view);
  log.stores.get(1).delete([manifestKey(log.id, view.replica, skipped[5].id)]);
  log.ctx.caches.objects.clear();
  await log.idle(3);
  expect((await readCatalog(await log.viewOf())).segments.at(-1).endOffset).toBe(90);
  expect(await log.values({ replica: 1 })).toEqual(range(90));
});

test("a follower that differs in the middle of the log is found to lack that segment", async () => {
  const log = await logOf(30);
  const [leader, follower] = [await log.viewOf(0), await log.viewOf(1)];
  expect((await compareCatalogs(follower, leader)).lacking).toEqual([]);

  const whole = await readCatalog(follower);
  const changed = whole.segments.with(14, { ...whole.segments[14], origin: "other" });
  const { manifest } = await putManifest(follower, whole, changed, { topicVersion: 1 });
  const { lacking } = await compareCatalogs(
    { ...follower, replica: { ...follower.replica, manifest: manifest.id } },
    leader,
  );
  expect(lacking.map(({ baseOffset }) => baseOffset)).toEqual([42]);
  await expect(putManifest(follower, await readCatalogEnds(follower), changed, {})).rejects.toThrow("were not read");
});

test("a manifest of release 0.1.0, whose chunks have no totals, is read whole and gains them at the next seal", async () => {
  const log = await logOf(10);
  const { head, replica } = await log.viewOf();
  const [store, key] = [log.stores.get(1), manifestKey(head.id, replica, replica.manifest)];
  const stored = decodeDocument("manifest", store.get(key));
  store.put(key, encodeDocument("manifest", { ...stored, chunks: stored.chunks.map(({ totals, ...old }) => old) }, 1));
  log.ctx.caches.objects.clear();
  expect((await readCatalogEnds(await log.viewOf())).segments).toHaveLength(10);

  await log.append(range(3, 30));
  await log.seal();
  expect((await readCatalogEnds(await log.viewOf())).skipped).toHaveLength(3);
  expect(await log.values()).toEqual(range(33));
});

test("a chunk that was cleaned against offsets which an unclean election has cut is not skipped", async () => {
  const log = await logOf(10);
  const view = await log.viewOf();
  const whole = await readCatalog(view);
  const cleaned = whole.segments.map((segment) => ({ ...segment, cleanedTo: 40 }));
  const { manifest } = await putManifest(view, whole, cleaned, { topicVersion: 1 });
  const leaderEpoch = view.head.leaderEpoch + 1;
  const head = {
    ...view.head,
    leaderEpoch,
    epochs: [...view.head.epochs, { epoch: leaderEpoch, startOffset: 30, time: 0 }],
  };
  const { segments } = await readCatalogEnds({ ...view, head, replica: { ...view.replica, manifest: manifest.id } });
  expect(segments.map(({ cleanedTo }) => cleanedTo)).toEqual(Array(10).fill(30));
});

test("a process caches one manifest for each replica, however often it seals", async () => {
  const log = await memoryLog({ "segment.bytes": 1_000_000 });
  for (const value of range(20)) {
    await log.append([value]);
    await log.seal();
  }
  expect([...log.ctx.caches.objects.values()].filter(({ parsed }) => "headVersion" in parsed)).toHaveLength(3);
});

test("a process that only reads drops the indexes of segments that were merged away", async () => {
  const log = await memoryLog({ "segment.bytes": 1_000_000 }, [1]);
  Object.assign(log.ctx.tuning, { manifestChunkSegments: 100 });
  const reader = { ...log.ctx, caches: createCaches() };
  const cachedIndexes = () => [...reader.caches.objects.values()].filter(({ key }) => key.endsWith(".index")).length;
  for (const value of range(20)) {
    await log.append([value]);
    await log.seal();
    const head = await log.head();
    const view = { ctx: reader, head, replica: head.replicas[0] };
    const { segments } = await readCatalog(view);
    for (const segment of segments) await skipByTime(view, segment, 0);
    expect(cachedIndexes()).toBe(segments.length);
  }
  expect(cachedIndexes()).toBeLessThan(10);
});

test("an index stays cached when its segment moves into a chunk", async () => {
  const log = await logOf(2, {}, [1]);
  const view = { ...(await log.viewOf()), ctx: log.ctx };
  const [oldest] = (await readCatalog(view)).segments;
  await skipByTime(view, oldest, 0);
  await log.append(range(9));
  await log.seal();
  expect((await readCatalog(await log.viewOf())).chunks[0].segments[0].id).toBe(oldest.id);

  const get = vi.spyOn(log.ctx.brokers.get(1).objects, "get");
  await skipByTime(view, oldest, 0);
  expect(get).not.toHaveBeenCalled();
});
