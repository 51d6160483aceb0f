import assert from "node:assert/strict";
import { cpSync, mkdtempSync } from "node:fs";
import { dirname, join } from "node:path";
import { codecs, type LogRecord } from "../../shared/kafka/record.ts";
import { startChildServer } from "../support/server.ts";
import { buildWithKafka, lineOf } from "./java.ts";
import { sampleRecords, unevenRuns } from "./samples.ts";
import { assertSameLines, type ExpectedLog, verifyWithKafka } from "./verify.ts";

const batchType = "application/vnd.cairnlog.batch";
const maintenanceRunsMax = 10;

const base64 = (bytes) => (bytes === null ? null : Buffer.from(bytes).toString("base64"));
const bytesOf = (text) => (text === null ? null : Buffer.from(text, "base64"));

/** Applies `convert` to all that the base64 encoding covers. */
function converted(record, convert, convertName) {
  const headers = record.headers.map(({ key, value }) => ({ key: convertName(key), value: convert(value) }));
  return { ...record, key: convert(record.key), value: convert(record.value), headers };
}

/** A topic of one partition on three brokers, through HTTP alone. */
export async function createLog(server, name: string, config: object) {
  const call = async (path: string, init: RequestInit = {}) => {
    const response = await fetch(`${server.url}/v1/topics${path}`, { ...init, signal: AbortSignal.timeout(120_000) });
    if (!response.ok) assert.fail(`${path}: ${response.status} ${await response.text()}`);
    return response;
  };
  const post = async (path: string, body?, type = "application/json") =>
    (await call(path, { method: "POST", body, headers: { "content-type": type } })).json();
  const partition = `/${name}/partitions/0`;
  // No replica may drop out of sync on a busy machine: each one's files are read.
  await post("", JSON.stringify({ name, config: { "replica.lag.time.max.ms": 120_000, ...config } }));

  return {
    async produce(records: LogRecord[]) {
      for (const run of unevenRuns(records)) {
        const body = JSON.stringify(run.map((record) => converted(record, base64, String)));
        assert.equal((await post(`${partition}/records?encoding=base64`, body)).baseOffset, run[0].offset);
      }
    },
    produceBatch: (bytes: Uint8Array) => post(`${partition}/records`, bytes, batchType),
    async fetchAll(): Promise<LogRecord[]> {
      const records = [];
      for (let page = { nextOffset: 0, highWatermark: 1 }; page.nextOffset < page.highWatermark; ) {
        const offset = page.nextOffset;
        page = await (await call(`${partition}/records?encoding=base64&offset=${offset}`)).json();
        assert.ok(page.nextOffset > offset, `A fetch of ${name} stands still at ${offset}`);
        records.push(...page.records.map((record) => converted(record, bytesOf, String)));
      }
      return records;
    },
    async fetchBatch(offset: number) {
      const response = await call(`${partition}/records?offset=${offset}&maxRecords=1`, {
        headers: { accept: batchType },
      });
      return Buffer.from(await response.arrayBuffer());
    },
    async maintain() {
      for (let run = 0; run < maintenanceRunsMax; run++) if ((await post(`${partition}/maintenance`)).done) return;
      assert.fail(`The maintenance of ${name} never finishes`);
    },
    /** Each broker's files, copied, because the server goes on merging and collecting them. */
    async replicas(expected: Omit<ExpectedLog, "name" | "files">, scratch: string): Promise<ExpectedLog[]> {
      const copied = async (broker: number) => {
        const { segments } = await (await call(`${partition}/segments?replica=${broker}`)).json();
        const files = segments.map(({ key }) => {
          const folder = mkdtempSync(join(scratch, `${name}-`));
          cpSync(dirname(join(server.data, "brokers", String(broker), key)), folder, { recursive: true });
          return join(folder, key.split("/").at(-1));
        });
        return { ...expected, name: `${name} on broker ${broker}`, files };
      };
      return Promise.all([1, 2, 3].map(copied));
    },
  };
}

/** `fill` returns what Kafka must find. */
async function verifyServer(scratch: string, fill: (server) => AsyncIterable<ExpectedLog>) {
  const server = await startChildServer();
  const logs = [];
  try {
    for await (const log of fill(server)) logs.push(log);
  } finally {
    await server.close();
  }
  return verifyWithKafka(logs, scratch);
}

async function assertFetches(log, records: LogRecord[], what: string) {
  assertSameLines((await log.fetchAll()).map(lineOf), records.map(lineOf), `${what}, fetched`);
}

export function checkSealedLogs(scratch: string) {
  return verifyServer(scratch, async function* (server) {
    for (const codec of codecs) {
      for (const timestampType of ["CreateTime", "LogAppendTime"]) {
        const config = { "compression.type": codec, "message.timestamp.type": timestampType, "segment.bytes": 200_000 };
        const log = await createLog(server, `${codec}-${timestampType}`, config);
        let records = sampleRecords(300);
        const start = Date.now();
        await log.produce(records);
        if (timestampType === "LogAppendTime") {
          const times = (await log.fetchAll()).map((record) => record.timestamp);
          assert.ok(
            times.every((time) => time >= start && time <= Date.now()),
            "A timestamp is not the time of append",
          );
          records = records.map((record) => ({ ...record, timestamp: times[record.offset] }));
        }
        await log.maintain();
        await assertFetches(log, records, codec);
        yield* await log.replicas({ records, codec, timestampType }, scratch);
      }
    }
  });
}

export function checkCompactedLogs(scratch: string) {
  const written = sampleRecords(300, { keyless: false });
  // The first few requests are replaced whole, which leaves a gap that no record's batch covers.
  written.push(...written.slice(0, 40).map((record, n) => ({ ...record, offset: 300 + n })));
  const lastOffsets = new Map(written.map((record) => [base64(record.key), record.offset]));
  const latest = written.filter((record) => lastOffsets.get(base64(record.key)) === record.offset);
  const live = latest.filter((record) => record.value !== null);
  assert.ok(live.length < latest.length && latest.length < written.length);

  return verifyServer(scratch, async function* (server) {
    for (const codec of codecs) {
      for (const [tombstones, retentionMs, records] of [
        ["kept", 86_400_000, latest],
        ["dropped", 0, live],
      ] as const) {
        const config = { "compression.type": codec, "cleanup.policy": "compact", "delete.retention.ms": retentionMs };
        const log = await createLog(server, `${codec}-tombstones-${tombstones}`, config);
        await log.produce(written);
        // A tombstone outlives its first cleaning.
        await log.maintain();
        await log.maintain();
        await assertFetches(log, records, `${codec} with tombstones ${tombstones}`);
        yield* await log.replicas({ records, codec, timestampType: "CreateTime" }, scratch);
      }
    }
  });
}

export async function checkJavaBatches(scratch: string) {
  const sent = sampleRecords(300);
  const built = await buildWithKafka(sent, scratch);
  const records = [...sent, ...sent.map((record) => ({ ...record, offset: sent.length + record.offset }))];

  return verifyServer(scratch, async function* (server) {
    for (const { codec, bytes } of built) {
      const log = await createLog(server, `java-${codec}`, {});
      for (const baseOffset of [0, sent.length]) assert.equal((await log.produceBatch(bytes)).baseOffset, baseOffset);
      const assertUnchanged = async () => {
        const served = await log.fetchBatch(sent.length);
        // Only the base offset and the leader epoch are the log's to set.
        assert.equal(served.readBigInt64BE(0), BigInt(sent.length));
        assert.ok(served.subarray(16).equals(bytes.subarray(16)), `Kafka's ${codec} batch came back changed`);
        await assertFetches(log, records, `Kafka's ${codec} batch`);
      };
      await assertUnchanged();
      await log.maintain();
      await assertUnchanged();
      yield* await log.replicas({ records, codec, timestampType: "CreateTime" }, scratch);
    }
  });
}
