import { execFile } from "node:child_process";
import { mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { codecs, type LogRecord } from "../../shared/kafka/record.ts";
import { kafkaClasspath } from "./classpath.ts";

const peer = fileURLToPath(new URL("KafkaPeer.java", import.meta.url));
const javaOptions = [
  "-Xmx512m",
  "-XX:TieredStopAtLevel=1",
  "-Dfile.encoding=UTF-8",
  "-Dstdout.encoding=UTF-8",
  "-Dorg.slf4j.simpleLogger.defaultLogLevel=error",
];

export async function runJava(main: string, args: string[]) {
  return promisify(execFile)("java", [...javaOptions, "-cp", await kafkaClasspath(), main, ...args], {
    timeout: 10 * 60_000,
    maxBuffer: 400 * 1024 * 1024,
  });
}

/** A record as KafkaPeer.java reads and prints it. */
export function lineOf({ offset, timestamp, key, value, headers }: LogRecord) {
  const fields = [key, value, ...headers.flatMap((header) => [Buffer.from(header.key), header.value])];
  return [offset, timestamp, ...fields.map((bytes) => (bytes ? Buffer.from(bytes).toString("base64") : "-"))].join(" ");
}

/** The records as one batch from Kafka's Java client, in each codec. */
export async function buildWithKafka(records: LogRecord[], scratch: string) {
  const out = mkdtempSync(join(scratch, "built-"));
  writeFileSync(join(out, "records"), records.map(lineOf).join("\n"));
  await runJava(peer, ["build", out, join(out, "records")]);
  return codecs.map((codec, id) => ({ codec, bytes: readFileSync(join(out, `${id}.batch`)) }));
}

/** For each log, the records that Kafka's client reads from it and the indexes that Kafka's broker writes for it. */
export async function readWithKafka(logs: string[], scratch: string) {
  const out = mkdtempSync(join(scratch, "indexed-"));
  const { stdout } = await runJava(peer, ["read", out, ...logs]);
  const lines = stdout.split(/\r?\n/);
  return logs.map((log, n) => ({
    lines: lines.splice(0, lines.indexOf("") + 1).slice(0, -1),
    index: readFileSync(join(out, String(n), basename(log).replace(/log$/, "index"))),
    timeIndex: readFileSync(join(out, String(n), basename(log).replace(/log$/, "timeindex"))),
  }));
}
