import { createHash } from "node:crypto";
import type { LogRecord } from "../../shared/kafka/record.ts";

const text = (value: string) => new TextEncoder().encode(value);

/** Base64 that neither snappy nor LZ4 can shorten. */
function noise(seed: number, length: number) {
  return createHash("shake256", { outputLength: length }).update(String(seed)).digest("base64").slice(0, length);
}

function valueAt(offset: number) {
  if (offset % 13 === 5) return null;
  if (offset % 17 === 3) return text("");
  // Several blocks of every codec: one kind left as it is, and one with matches up to each block's last byte.
  if (offset % 200 === 50) return text(noise(offset, 140_000));
  if (offset % 200 === 150) return text(`ab${noise(offset, 9)}`.repeat(15_000));
  return text(
    JSON.stringify({ order: offset, note: "ключ ✓ ".repeat(offset % 5), trace: noise(offset, offset % 300) }),
  );
}

/** Records in one-line text with times out of order, tombstones, empty fields and repeated headers. */
export function sampleRecords(count: number, { keyless = true } = {}): LogRecord[] {
  // Recent, so that no retention applies.
  const start = Date.now() - 3_600_000;
  return Array.from({ length: count }, (_, offset) => ({
    offset,
    timestamp: start + 10 * offset + ((offset * 7919) % 1000),
    key: keyless && offset % 7 === 0 ? null : text(offset % 3 === 0 ? `once-${offset}` : `ключ-${offset % 41}`),
    value: valueAt(offset),
    headers: [
      { key: "trace", value: text(`t${offset}`) },
      { key: "trace", value: null },
      { key: "größe", value: text("") },
    ].slice(0, offset % 4),
  }));
}

/** Runs of 1, 4, 7… items, so that batches fall on both sides of the index interval. */
export function unevenRuns<T>(items: T[]): T[][] {
  const runs: T[][] = [];
  for (let at = 0; at < items.length; at += runs.at(-1).length) runs.push(items.slice(at, at + 1 + 3 * runs.length));
  return runs;
}
