// Fills a compacted partition with 1 GiB, then seals and compacts it on all three replicas. Argument: an empty folder.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { join } from "node:path";
import { createTopic } from "../../engine/admin/topics.ts";
import { payloadOfRecords } from "../../engine/leader/payload.ts";
import { produce } from "../../engine/leader/produce.ts";
import { maintainNow } from "../../engine/segments/maintenance.ts";
import { FileObjects } from "../../local/objects/file-objects.ts";
import { limits } from "../../shared/limits.ts";
import { partitionOf } from "../../shared/protocol/topic.ts";
import { readCatalog } from "../../shared/store/objects/manifests.ts";
import { readHead } from "../../shared/store/table/heads.ts";
import { memoryContext } from "../../test/support/memory-context.ts";
import { peakMib } from "./peak.ts";

export type Compacted = Readonly<{ written: number; kept: number; filledMib: number; peakMib: number }>;

const [batches, recordsEach] = [1_024, 1_024];
const folder = process.argv[2] ?? "";

// A busy disk must not pass for a failing broker.
const inMemory = memoryContext({ tuning: { hedgeAfterMs: limits.timeoutMsMax } }).ctx;
const brokers = [...inMemory.brokers].map(([id, broker]) => {
  const objects = new FileObjects({ root: join(folder, "brokers", `${id}`), staging: join(folder, `staging-${id}`) });
  return [id, { ...broker, objects }] as const;
});
const ctx = { ...inMemory, brokers: new Map(brokers) };
const config = { "cleanup.policy": "compact", "compression.type": "uncompressed" };
const topic = await createTopic(ctx, { name: "large", config });
const id = partitionOf(topic, 0);

// One key in sixteen is repeated: every segment is rewritten, and the keys nearly fill the cleaner's map.
const value = randomBytes(1_004);
const keyAt = (offset: number) => Buffer.from(String(offset % 16 === 15 ? offset - 1 : offset).padStart(20, "0"));
for (let batch = 0; batch < batches; batch++) {
  const records = Array.from({ length: recordsEach }, (_, at) => {
    return { key: keyAt(batch * recordsEach + at), value, headers: [] };
  });
  const payload = payloadOfRecords(topic.config, records, ctx.clock.now());
  const outcome = await produce(ctx, { id, payload, acks: "all", timeoutMs: limits.timeoutMsMax });
  if (outcome.kind === "failed") throw outcome.error;
}
const filledMib = peakMib();

assert.ok((await maintainNow(ctx, topic, 0, 25 * 60_000)).done);
const written = batches * recordsEach;
const kept = (written * 15) / 16;
const head = await readHead(ctx, id);
for (const replica of head.replicas) {
  const { segments } = await readCatalog({ ctx, head, replica });
  assert.equal(
    segments.reduce((total, segment) => total + segment.records, 0),
    kept,
  );
}
console.log(JSON.stringify({ written, kept, filledMib, peakMib: peakMib() } satisfies Compacted));
