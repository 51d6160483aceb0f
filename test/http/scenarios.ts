import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { Api, eventually, range, type Target } from "./api.ts";

const partitions = 6;
const linesPerRequest = 50;

/** The licence notices that ship with the CDK's command: prose, blank lines and some non-ASCII text. */
function realLines(): string[] {
  const folder = dirname(createRequire(import.meta.url).resolve("aws-cdk/package.json"));
  const lines = readFileSync(join(folder, "THIRD_PARTY_LICENSES"), "utf8").split("\n");
  assert(lines.length >= 10_000, `the sample file has only ${lines.length} lines`);
  return lines.slice(0, 10_000);
}

/** Sends a real text file, keyed by line number, to a new topic of 6 partitions and 3 replicas with `acks=all`. */
export async function produceTextFile(target: Target) {
  const api = new Api(target);
  const { T } = await api.createTopic({ partitions, replicationFactor: 3 });
  const lines = realLines();
  const acknowledged = range(partitions).map(() => [] as { key: string; value: string }[]);
  for (let from = 0; from < lines.length; from += linesPerRequest) {
    const records = lines.slice(from, from + linesPerRequest).map((value, at) => ({ key: `line-${from + at}`, value }));
    const { results } = await api.ok("POST", `${T}/records?acks=all&encoding=utf8`, { records });
    assert.equal(results.length, records.length);
    for (const [at, { partition, offset }] of results.entries()) {
      assert.equal(offset, acknowledged[partition].length, "offsets are handed out in order, with no gap");
      acknowledged[partition].push(records[at]);
    }
  }
  return { T, acknowledged };
}

/** Reads every line back, byte for byte and at its acknowledged offset, from each replica. Returns how many it read. */
export async function verifyTextFile(target: Target, { T, acknowledged }: Awaited<ReturnType<typeof produceTextFile>>) {
  const api = new Api(target);
  const base64 = (text: string) => Buffer.from(text).toString("base64");
  let read = 0;
  for (const { partition, replicas } of (await api.get(T)).partitions) {
    const expected = acknowledged[partition].map(({ key, value }, offset) => [offset, base64(key), base64(value)]);
    assert.equal(replicas.length, 3);
    for (const { broker } of replicas) {
      const records = await eventually(() =>
        api.readAll(`${T}/partitions/${partition}`, `&encoding=base64&replica=${broker}`),
      );
      assert.deepEqual(
        records.map(({ offset, key, value }) => [offset, key, value]),
        expected,
      );
      read += records.length;
    }
  }
  assert.equal(read, 3 * acknowledged.flat().length);
  return read;
}

/** Producers race on one partition. Each must get offsets of its own, with no gap between them. */
export async function raceProducers(target: Target, { producers = 32, requests = 5 } = {}) {
  const api = new Api(target);
  const { P } = await api.createTopic();
  const expected: string[] = [];
  await Promise.all(
    range(producers).map(async (producer) => {
      for (const request of range(requests)) {
        const values = range(1 + (producer % 3)).map((index) => `${producer}/${request}/${index}`);
        const { baseOffset, count } = await api.ok(
          "POST",
          `${P}/records`,
          values.map((value) => ({ value })),
          { headers: { "idempotency-key": `${producer}/${request}` } },
        );
        assert.equal(count, values.length);
        for (const [index, value] of values.entries()) {
          assert.equal(expected[baseOffset + index], undefined, `offset ${baseOffset + index} was given out twice`);
          expected[baseOffset + index] = value;
        }
      }
    }),
  );
  assert.deepEqual(
    (await api.readAll(P)).map(({ offset, value }) => [offset, value]),
    Array.from(expected, (value, offset) => [offset, value]),
  );
  return expected.length;
}
