import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { basename } from "node:path";
import { readOffsetIndex, readTimeIndex } from "../../shared/kafka/indexes.ts";
import type { Codec, LogRecord } from "../../shared/kafka/record.ts";
import { dumpedLineOf, dumpSegments } from "./dump-log.ts";
import { lineOf, readWithKafka } from "./java.ts";

/** One replica's `.log` files in order, and what they must hold. */
export type ExpectedLog = { name: string; files: string[]; records: LogRecord[]; codec: Codec; timestampType: string };

/** Throws unless Kafka's tool, client and broker all agree with every file. Returns what they looked at. */
export async function verifyWithKafka(logs: ExpectedLog[], scratch: string) {
  const files = logs.flatMap((log) => log.files);
  const { segments, complaints } = await dumpSegments(files);
  assert.deepEqual(complaints, [], "DumpLogSegments complained");
  const read = await readWithKafka(files, scratch);

  for (const { name, files: own, records, codec, timestampType } of logs) {
    const places = own.map((file) => files.indexOf(file));
    assertSameLines(
      places.flatMap((n) => segments[n].records),
      records.map(dumpedLineOf),
      `${name}, dumped`,
    );
    assertSameLines(
      places.flatMap((n) => read[n].lines),
      records.map(lineOf),
      `${name}, read by Kafka's client`,
    );
    const kind = new RegExp(` ${timestampType}: .* compresscodec: ${codec === "uncompressed" ? "none" : codec} `);
    for (const batch of places.flatMap((n) => segments[n].batches)) {
      if (!batch.includes(" count: 0 ")) assert.match(batch, kind, `${name}: ${batch}`);
    }
  }

  files.forEach((file, n) => {
    const baseOffset = Number(basename(file, ".log"));
    const index = readFileSync(file.replace(/log$/, "index"));
    const timeIndex = readFileSync(file.replace(/log$/, "timeindex"));
    assert.ok(index.equals(read[n].index), `Kafka writes another offset index for ${file}`);
    assert.ok(timeIndex.equals(read[n].timeIndex), `Kafka writes another time index for ${file}`);
    const offsets = readOffsetIndex(index, baseOffset).map((at) => `offset: ${at.offset} position: ${at.position}`);
    const times = readTimeIndex(timeIndex, baseOffset).map((at) => `timestamp: ${at.timestamp} offset: ${at.offset}`);
    assertSameLines(segments[n].indexEntries, offsets, `The offset index of ${file}`);
    assertSameLines(segments[n].timeEntries, times, `The time index of ${file}`);
  });

  const total = (part) => segments.reduce((sum, segment) => sum + segment[part].length, 0);
  assert.ok(total("indexEntries") > 0 && total("timeEntries") > 0, "There was no index entry to verify");
  return [
    `${files.length} segments, ${total("batches")} batches, ${total("records")} records,`,
    `${total("indexEntries")} offset and ${total("timeEntries")} time index entries`,
  ].join(" ");
}

/** Shows the first difference only: a diff of megabytes helps nobody. */
export function assertSameLines(actual: string[], expected: string[], what: string) {
  for (let n = 0; n < Math.max(actual.length, expected.length); n++) {
    if (actual[n] === expected[n]) continue;
    assert.fail(
      `${what}: line ${n} differs\n  found    ${actual[n]?.slice(0, 200)}\n  expected ${expected[n]?.slice(0, 200)}`,
    );
  }
}
