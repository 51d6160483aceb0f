import { expect, test } from "vitest";
import { payloadOfBatches } from "../../functions/leader/payload.ts";
import { produce } from "../../functions/leader/produce.ts";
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
