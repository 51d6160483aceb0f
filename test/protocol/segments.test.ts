import fc from "fast-check";
import { expect, test } from "vitest";
import { objectCacheBytes } from "../../shared/ports/caches.ts";
import { nextPass, purgeable } from "../../shared/protocol/cleaning.ts";
import { withReplica } from "../../shared/protocol/head.ts";
import { retainedFrom } from "../../shared/protocol/retention.ts";
import { nextMerge, rollEntries } from "../../shared/protocol/rolling.ts";
import { replaceSegments, totalBytes } from "../../shared/protocol/segment.ts";
import { defaultConfig } from "../../shared/protocol/topic-config.ts";
import { emptyCatalog, findSegments, putManifest, readCatalog } from "../../shared/store/objects/manifests.ts";
import { memoryContext } from "../support/memory-context.ts";
import { headOf, segmentOf as plainSegmentOf } from "./heads.ts";

const segmentOf = (from, to, fields = {}) =>
  plainSegmentOf(from, to, { firstAppendedAt: 1_000, maxRecordTime: 1_000, ...fields });

const configWith = (settings) => ({ ...defaultConfig(3), ...settings });

test("entries roll into a new segment by size and by the span of their append times", () => {
  const entries = [
    [40, 0],
    [40, 5],
    [40, 6],
    [10, 17],
    [500, 18],
  ].map(([bytes, time], offset) => ({ offset, bytes, time, maxTimestamp: offset * 1e9 }));
  const rolled = rollEntries(entries, { bytesMax: 100, spanMsMax: 10 });
  expect(rolled.map((segment) => segment.map((entry) => entry.offset))).toEqual([[0, 1], [2], [3], [4]]);
});

/** Seals one segment of each size in turn, merging after each as maintenance does. */
function sealAndMerge(sizes, limits) {
  let [segments, rewrittenBytes, mostAtOnce] = [[], 0, 0];
  for (const [index, bytes] of sizes.entries()) {
    const time = index * 600_000;
    segments.push(segmentOf(index, index + 1, { bytes, firstAppendedAt: time, appendedAt: time }));
    for (let run = nextMerge(segments, limits, 8); run; run = nextMerge(segments, limits, 8)) {
      const { endOffset, appendedAt } = run.at(-1);
      rewrittenBytes += totalBytes(run);
      segments = replaceSegments(segments, [{ ...run[0], endOffset, appendedAt, bytes: totalBytes(run) }]);
    }
    mostAtOnce = Math.max(mostAtOnce, segments.length);
  }
  return { segments, rewrites: rewrittenBytes / totalBytes(segments), mostAtOnce };
}

test("a month of a slow topic stays a few dozen segments, and each byte is rewritten a few times", () => {
  const week = 7 * 24 * 3_600_000;
  const { segments, rewrites, mostAtOnce } = sealAndMerge(Array(30 * 144).fill(200), {
    bytesMax: 2 ** 26,
    spanMsMax: week,
  });
  expect(mostAtOnce).toBeLessThanOrEqual(36);
  expect(rewrites).toBeLessThanOrEqual(5);
  expect(Math.max(...segments.map((segment) => segment.appendedAt - segment.firstAppendedAt))).toBeLessThanOrEqual(
    week,
  );
});

test("whatever the sizes, merging ends, keeps within segment.bytes and rewrites a bounded amount", () => {
  const size = fc.integer({ min: 6, max: 16 }).map((bits) => 2 ** bits);
  const property = fc.property(fc.array(size, { minLength: 1, maxLength: 300, size: "max" }), (sizes) => {
    const { segments, rewrites } = sealAndMerge(sizes, { bytesMax: 2 ** 20, spanMsMax: Number.POSITIVE_INFINITY });
    expect(Math.max(...segments.map((segment) => segment.bytes))).toBeLessThanOrEqual(2 ** 20);
    expect(segments.map((segment) => segment.baseOffset)).toEqual([
      0,
      ...segments.slice(0, -1).map((segment) => segment.endOffset),
    ]);
    // From 2^6 to 2^20 in steps of four times, and once more to close.
    expect(rewrites).toBeLessThanOrEqual(8);
  });
  fc.assert(property, { seed: 2, numRuns: 50 });
});

test("retention by time stops at the first segment that survives", () => {
  const segments = [100, 900, 100].map((appendedAt, index) => segmentOf(index, index + 1, { appendedAt }));
  const config = configWith({ "retention.ms": 500 });
  expect([600, 601, 1_401].map((now) => retainedFrom(segments, config, now, false))).toEqual([undefined, 1, 3]);
  expect(retainedFrom(segments, { ...config, "cleanup.policy": "compact" }, 9_999, false)).toBeUndefined();
});

test("in the background, backdated records stay readable for five minutes", () => {
  const segments = [segmentOf(0, 1, { maxRecordTime: 0, appendedAt: 1e12 })];
  const config = configWith({ "retention.basis": "record" });
  expect([299_999, 300_000].map((ageMs) => retainedFrom(segments, config, 1e12 + ageMs, true))).toEqual([undefined, 1]);
});

test("retention by size leaves at least retention.bytes", () => {
  const segments = [0, 1, 2, 3].map((index) => segmentOf(index, index + 1));
  const from = (bytes) => retainedFrom(segments, configWith({ "retention.bytes": bytes }), 1_000, false);
  expect([301, 300, 150, 0].map(from)).toEqual([undefined, 1, 2, 4]);
});

test("an interrupted cleaning pass is finished before a longer one begins", () => {
  const segments = [segmentOf(0, 10, { cleanedTo: 20 }), segmentOf(10, 20), segmentOf(20, 30)];
  expect(nextPass(segments, configWith({}), 5_000)).toEqual({ from: 10, to: 20, dueAt: 5_000 });
});

test("a tombstone is not purged until every replica has dropped the values before it", () => {
  const cleaned = [segmentOf(0, 10, { cleanedTo: 20 }), segmentOf(10, 20, { cleanedTo: 20, deleteHorizon: 50 })];
  const stale = [{ ...cleaned[0], origin: "before-cleaning" }, cleaned[1]];
  expect(purgeable(cleaned, [cleaned, stale], 100)).toEqual([]);
  expect(purgeable(cleaned, [cleaned, cleaned], 50)).toEqual([]);
  expect(purgeable(cleaned, [cleaned, cleaned], 100)).toEqual([cleaned[1]]);
});

test("with 100,000 segments a manifest stays small, and one more segment writes one object", async () => {
  const { ctx, stores } = memoryContext();
  const segments = Array.from({ length: 100_000 }, (_, index) => segmentOf(index * 10, index * 10 + 10));
  const viewOf = (manifest) => {
    const head = withReplica({ ...headOf(), logEnd: 1_000_010 }, 1, {
      manifest: manifest?.id ?? null,
      sealedEnd: manifest?.sealedEnd ?? 0,
    });
    return { ctx, head, replica: head.replicas[0] };
  };
  const { manifest } = await putManifest(viewOf(), emptyCatalog, segments, { topicVersion: 1 });
  const view = viewOf(manifest);
  const sizes = [...stores.get(1).objects.values()].map((bytes) => bytes.length);
  expect(Math.max(...sizes)).toBeLessThan(160 * 1024);
  const listBytes = sizes.reduce((sum, size) => sum + size);
  expect(3 * listBytes).toBeLessThan(objectCacheBytes.controller);
  expect(2 * listBytes).toBeLessThan(objectCacheBytes.follower);
  expect((await findSegments({ ...view, uncached: true }, (span) => span.endOffset > 500_005))[0]).toEqual(
    segments[50_000],
  );

  const catalog = await readCatalog(view);
  expect(catalog.segments).toHaveLength(100_000);
  await putManifest(view, catalog, [...catalog.segments, segmentOf(1_000_000, 1_000_010)], { topicVersion: 1 });
  expect(stores.get(1).objects.size).toBe(sizes.length + 1);
});
