import assert from "node:assert/strict";
import type { LogRecord } from "../../shared/kafka/record.ts";
import { runJava } from "./java.ts";

/**
 * Runs DumpLogSegments over segments and both their indexes. It exits with 0 on a bad CRC or a wrong index entry, so
 * this judges what it prints: `complaints` has every line that is not a sound batch, a record or an index entry.
 */
export async function dumpSegments(logs: string[]) {
  const files = logs.flatMap((log) => ["log", "index", "timeindex"].map((kind) => log.replace(/log$/, kind)));
  const options = ["--deep-iteration", "--print-data-log", "--files", files.join(",")];
  const { stdout, stderr } = await runJava("kafka.tools.DumpLogSegments", options);
  const sections = stdout.split(/^Dumping /m).slice(1);
  assert.equal(sections.length, files.length, "DumpLogSegments skipped a file");

  // Compaction leaves gaps, which the tool reports. The caller compares every offset anyway.
  const complaints = linesOf(stderr).filter(
    (line) => !/^Non-consecutive offsets|^ +\d+ is followed by \d+$/.test(line),
  );
  const segments = logs.map((_, n) => {
    const [log, index, timeIndex] = sections.slice(3 * n, 3 * n + 3).map((section) => linesOf(section).slice(1));
    const sound = /^Log starting offset|^baseOffset: .* isvalid: true$|^\| offset|^offset: |^timestamp: | is empty\.$/;
    complaints.push(...[...log, ...index, ...timeIndex].filter((line) => !sound.test(line)));
    return {
      batches: log.filter((line) => line.startsWith("baseOffset: ")),
      // A record's sequence is its producer's affair, and its timestamp type is its batch's.
      records: log
        .filter((line) => line.startsWith("| "))
        .map((line) => line.replace(/ (Create|LogAppend)Time: /, " time: ").replace(/ sequence: -?\d+/, "")),
      indexEntries: index.filter((line) => line.startsWith("offset: ")),
      timeEntries: timeIndex.filter((line) => line.startsWith("timestamp: ")),
    };
  });
  return { segments, complaints };
}

/** How a record of one-line text appears in `records`. */
export function dumpedLineOf({ offset, timestamp, key, value, headers }: LogRecord) {
  return [
    `| offset: ${offset} time: ${timestamp} keySize: ${key?.length ?? -1} valueSize: ${value?.length ?? -1}`,
    `headerKeys: [${headers.map((header) => header.key).join(",")}]`,
    ...(key ? [`key: ${Buffer.from(key)}`] : []),
    ...(value ? [`payload: ${Buffer.from(value)}`] : []),
  ].join(" ");
}

function linesOf(text: string) {
  return text.split(/\r?\n/).filter((line) => line !== "");
}
