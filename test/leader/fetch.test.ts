import fc from "fast-check";
import { expect, test, vi } from "vitest";
import { payloadOfBatches, payloadOfRecords } from "../../engine/leader/payload.ts";
import { produce } from "../../engine/leader/produce.ts";
import { encodeBatch, joinBatches } from "../../shared/kafka/batch.ts";
import { defaultConfig } from "../../shared/protocol/topic-config.ts";
import { memoryLog } from "../support/memory-log.ts";

test("a read that begins at a request's second batch does not go back to its first", async () => {
  const { ctx, id, fetch } = await memoryLog();
  const record = { key: null, value: Buffer.from("v"), headers: [], timestamp: 1 };
  const batch = encodeBatch([record, record], { codec: "uncompressed" });
  const payload = payloadOfBatches(defaultConfig(3), joinBatches([batch, batch, batch]), 1);
  await produce(ctx, { id, payload, acks: "all", timeoutMs: 25_000 });

  const { batches } = await fetch({ offset: 2 });
  expect(batches.map(({ baseOffset }) => baseOffset)).toEqual([2, 4]);
});

const mebibyte = 2 ** 20;

/** One sealed segment, with a batch of two records for each size. */
async function sealedLogOf(sizes) {
  const log = await memoryLog({ "segment.bytes": 64 * mebibyte }, [1]);
  const config = { ...defaultConfig(1), "compression.type": "uncompressed" };
  for (const size of sizes) {
    const record = { key: null, value: new Uint8Array(size / 2), headers: [] };
    const payload = payloadOfRecords(config, [record, record], log.ctx.clock.now());
    await produce(log.ctx, { id: log.id, payload, acks: "all", timeoutMs: 25_000 });
  }
  await log.seal();
  return log;
}

const baseOffsetsOf = ({ batches }) => batches.map(({ baseOffset }) => baseOffset);

test("a reader of large batches reads no byte that it is not served", async () => {
  const log = await sealedLogOf(Array(12).fill(1_000_000));
  const get = vi.spyOn(log.stores.get(1), "get");
  const fetched = await log.fetch({ offset: 8, maxBytes: 4 * mebibyte });
  expect(baseOffsetsOf(fetched)).toEqual([8, 10, 12, 14]);
  const ranges = get.mock.calls.flatMap(([, range]) => range ?? []);
  expect(ranges.map(({ start, end }) => end - start)).toEqual([joinBatches(fetched.batches).length]);
});

test("whatever the mix of small and large batches, a fetch goes on from the batch that holds its offset", async () => {
  const sizes = fc.array(fc.constantFrom(100, 3_000, 5_000, 300_000), { minLength: 1, maxLength: 12 });
  // The last large batch follows a small one that has an index entry, and so has none of its own.
  const examples = [[[5_000, 100, 300_000, 100]], [[5_000, 100, 100, 300_000]]];
  await fc.assert(
    fc.asyncProperty(sizes, async (sizes) => {
      const log = await sealedLogOf(sizes);
      const all = sizes.map((_, index) => 2 * index);
      for (let offset = 0; offset < 2 * sizes.length; offset++) {
        const expected = all.slice(Math.floor(offset / 2));
        expect(baseOffsetsOf(await log.fetch({ offset, maxBytes: 4 * mebibyte }))).toEqual(expected);
        expect(baseOffsetsOf(await log.fetch({ offset, maxBytes: 1 }))).toEqual(expected.slice(0, 1));
      }
    }),
    { seed: 1, numRuns: 25, examples },
  );
});
