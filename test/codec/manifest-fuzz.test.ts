import assert from "node:assert/strict";
import fc from "fast-check";
import { expect, test } from "vitest";
import { LogError } from "../../shared/errors.ts";
import { encodeBatch, stampBatch } from "../../shared/kafka/batch.ts";
import { crc32c } from "../../shared/kafka/crc32c.ts";
import { objectsOf } from "../../shared/ports/context.ts";
import { emptyCatalog, findSegments, putManifest, readCatalog } from "../../shared/store/objects/manifests.ts";
import { manifestKey } from "../../shared/store/objects/object-keys.ts";
import { Unreadable } from "../../shared/store/objects/replica-objects.ts";
import { putSegment } from "../../shared/store/objects/segments.ts";
import { memoryContext } from "../support/memory-context.ts";
import { anyDamage, record, runs } from "./support.ts";

/** The bytes before those that a document's checksum covers. */
const openingBytes = 21;

/** Five segments: four in two chunks, and one in the manifest itself. */
async function storedReplica() {
  const { ctx } = memoryContext({ tuning: { manifestChunkSegments: 2 } });
  const replica = { broker: 1, since: 0, sealedEnd: 5, manifest: null };
  const id = { topic: "orders", topicId: "t1", partition: 0 };
  const epochs = [{ epoch: 0, startOffset: 0, time: 1 }];
  const head = {
    id,
    version: 9,
    leaderEpoch: 0,
    epochs,
    logStart: 0,
    visibleStart: 0,
    target: [1],
    replicas: [replica],
  };
  const view = { ctx, head, replica, uncached: true };
  const segments = [];
  for (let from = 0; from < replica.sealedEnd; from++) {
    const batch = stampBatch(encodeBatch([record()], { codec: "uncompressed" }), from, 0);
    segments.push(
      await putSegment(view, [batch], { from, to: from + 1 }, { appendedAt: 1000 }, { aborted: [], open: [] }),
    );
  }
  const { manifest, newChunks } = await putManifest(view, emptyCatalog, segments, { topicVersion: 1 });
  replica.manifest = manifest.id;
  expect(newChunks).toHaveLength(2);
  return { view, keys: [manifest, ...newChunks].map((list) => manifestKey(id, replica, list.id)) };
}

/** Reads the replica with one of its lists replaced. What is not clearly refused goes to `check`. */
async function fuzz(anyChange, check) {
  const { view, keys } = await storedReplica();
  const objects = objectsOf(view.ctx, 1);
  const sound = await readCatalog(view);
  const outcomes = new Set();
  const property = fc.asyncProperty(fc.nat(keys.length - 1), anyChange, async (n, change) => {
    const bytes = await objects.get(keys[n]);
    const changed = change(bytes);
    await objects.put(keys[n], changed);
    try {
      const catalog = await readCatalog(view);
      await findSegments(view, (span) => span.endOffset > 3);
      check(catalog, sound);
      outcomes.add("read");
    } catch (error) {
      const isNewerFormat = error instanceof LogError && /format/.test(error.message);
      if (!(error instanceof Unreadable || isNewerFormat))
        throw new Error(`Misread ${Buffer.from(changed)}`, { cause: error });
      outcomes.add("refused");
    } finally {
      await objects.put(keys[n], bytes);
    }
  });
  await fc.assert(property, runs(1500));
  return [...outcomes].sort();
}

function sealed(checked: Uint8Array) {
  return Buffer.concat([Buffer.from(`{"crc32c":"${crc32c(checked).toString(16).padStart(8, "0")}",`), checked]);
}

/** Every field that the sound one has, of the same type. A chunk may lack its totals. */
function assertShape(found, sound) {
  if (Array.isArray(sound)) {
    assert(Array.isArray(found));
    for (const item of found) assertShape(item, sound[0]);
  } else if (sound instanceof Object) {
    for (const [name, value] of Object.entries(sound))
      if (name !== "totals" || name in found) assertShape(found[name], value);
  } else if (sound === null) {
    assert(found === null || typeof found === "number");
  } else {
    assert.equal(typeof found, typeof sound);
  }
}

function placesIn(value) {
  return value instanceof Object ? Object.keys(value).flatMap((name) => [[value, name], ...placesIn(value[name])]) : [];
}

test("a damaged manifest is refused, unless it is unchanged", async () => {
  expect(await fuzz(anyDamage, assert.deepEqual)).toContain("refused");
});

test("with its checksum repaired, a damaged manifest is refused or is still a manifest", async () => {
  const anyChange = anyDamage.map((damage) => (bytes) => sealed(damage(bytes.subarray(openingBytes))));
  expect(await fuzz(anyChange, assertShape)).toEqual(["read", "refused"]);
});

test("a manifest with any one field replaced or removed is refused or is still a manifest", async () => {
  const anyValue = fc.oneof(
    fc.constantFrom(undefined, null, 7, 0.5, "7", [], {}, [null]),
    fc.jsonValue({ maxDepth: 1 }),
  );
  const anyChange = fc.tuple(fc.noBias(fc.nat()), anyValue).map(([place, value]) => (bytes) => {
    const { crc32c: _, ...document } = JSON.parse(String(Buffer.from(bytes)));
    const places = placesIn(document);
    const [parent, name] = places[place % places.length];
    parent[name] = value;
    return sealed(Buffer.from(JSON.stringify(document).slice(1)));
  });
  expect(await fuzz(anyChange, assertShape)).toEqual(["read", "refused"]);
});
