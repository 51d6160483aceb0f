import { randomBytes } from "node:crypto";
import { encodeBatch } from "../../shared/kafka/batch.ts";
import { headersMax } from "../../shared/kafka/record-reader.ts";
import { limits } from "../../shared/limits.ts";

export type LargeRequest = Readonly<{ about: string; type: string; body: Uint8Array }>;

const count = limits.recordsPerRequestMax;
const json = (value: unknown) => ({ type: "application/json", body: Buffer.from(JSON.stringify(value)) });
const noise = (length: number) => randomBytes(length).toString("base64").slice(0, length);

function batch(record: Omit<Parameters<typeof encodeBatch>[0][number], "timestamp" | "key">) {
  const records = Array.from({ length: count }, () => ({ ...record, key: null, timestamp: Date.now() }));
  return { type: "application/vnd.cairnlog.batch", body: encodeBatch(records, { codec: "zstd" }).bytes };
}

/** Each is at one or more of the limits. */
export function largeRequests(): LargeRequest[] {
  const bytesEach = Math.floor(limits.requestBytesMax / count) - '{"value":""},'.length;
  const header = { key: "k", value: new Uint8Array(1) };
  return [
    {
      about: "4 MiB of JSON in 10,000 records",
      ...json(Array.from({ length: count }, () => ({ value: noise(bytesEach) }))),
    },
    { about: "One record of 3 MiB", ...json({ value: noise(limits.recordBytesMax - 2) }) },
    {
      about: "A batch that expands to 16 MiB",
      ...batch({ value: Buffer.alloc(Math.floor(limits.expandedBatchBytesMax / count) - 16, "a"), headers: [] }),
    },
    {
      about: `A batch with ${headersMax} headers`,
      ...batch({ value: null, headers: Array(headersMax / count).fill(header) }),
    },
  ];
}
