import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { partitionForKey } from "../../client/index.ts";
import { all, numbers, useCluster } from "./cluster.ts";

const cluster = useCluster();
const compacted = { "cleanup.policy": "compact", "segment.bytes": 4_096 };
const texts = (records) => records.map((record) => record.text());
const get = async (path) => (await fetch(`${cluster.server.url}/v1/topics/${path}`)).json();

async function pagesBackwards(topic, options) {
  const pages = [];
  for (let before = options.before ?? "latest"; ; ) {
    const page = await cluster.direct.fetch(topic, 0, { ...options, before });
    pages.unshift(page.records);
    if (page.previousOffset === page.logStartOffset) return pages;
    before = page.previousOffset;
  }
}

describe("a fetch with before", () => {
  test("gives the last records before any offset, across segments, compacted gaps, aborts and the tail", async () => {
    const { direct } = cluster;
    const topic = await cluster.topic({ config: compacted });
    const write = (round) =>
      numbers(40, 40 * round).map((n) => ({ topic, key: round % 3 ? `hot${+n % 7}` : n, value: n.repeat(20) }));
    const impossible = { name: "g", offsets: [{ topic, partition: 0, from: 1, offset: 2 }] };
    await direct.admin.setGroupOffsets("g", [{ topic, partition: 0, offset: 0 }]);
    for (let round = 0; round < 12; round++) {
      await direct.transact({ records: write(round) });
      if (round % 4 === 1) await direct.transact({ records: write(99), group: impossible }).catch(() => {});
      if (round % 5 === 4) await direct.admin.maintain(topic, 0);
    }
    await direct.admin.deleteRecords(topic, 0, 13);
    const offsets = (await cluster.records(topic)).map(({ offset }) => offset);
    expect(offsets.length).toBeLessThan(300);

    const lastBefore = fc.asyncProperty(fc.nat(700), fc.integer({ min: 1, max: 90 }), async (before, maxRecords) => {
      const { records } = await direct.fetch(topic, 0, { before, maxRecords });
      expect(records.map(({ offset }) => offset)).toEqual(offsets.filter((at) => at < before).slice(-maxRecords));
    });
    await fc.assert(lastBefore, { seed: 16, numRuns: 60 });
    expect((await pagesBackwards(topic, { maxRecords: 33 })).flat().map(({ offset }) => offset)).toEqual(offsets);
  });

  test("leaves out no record when they are too large for one answer", async () => {
    const topic = await cluster.topic();
    const values = numbers(200).map((n) => n.padEnd(30_000, "x"));
    for (const from of [0, 100])
      await cluster.direct.append(
        topic,
        0,
        values.slice(from, from + 100).map((value) => ({ value })),
      );
    const pages = await pagesBackwards(topic, { maxRecords: 200 });
    expect(pages.length).toBe(2);
    expect(texts(pages.flat())).toEqual(values);
  });

  test("ends at once on an empty log, and refuses what only a forward fetch can do", async () => {
    const topic = await cluster.topic();
    const records = `${topic}/partitions/0/records?before=latest`;
    expect(await get(records)).toMatchObject({ records: [], previousOffset: 0, nextOffset: 0 });
    expect((await get(`${records}&offset=0`)).detail).toContain("cannot also have offset");
    expect((await get(`${records}&waitMs=5`)).detail).toContain("cannot also have waitMs");
  });
});

describe("a search by key", () => {
  test("finds the latest record, the history, and a tombstone", async () => {
    const { direct } = cluster;
    const topic = await cluster.topic({ partitions: 3 });
    const noise = numbers(9_000).map((key) => ({ key: `other-${key}`, value: "" }));
    for (const value of ["placed", "paid"]) {
      await direct.produce(topic, [{ key: "4242", value }, { key: "42421", value: "longer" }, ...noise]);
      await direct.admin.maintain(topic, partitionForKey("4242", 3));
    }
    expect((await direct.get(topic, "4242")).text()).toBe("paid");
    expect(await direct.get(topic, "424")).toBeUndefined();
    expect(await get(`${topic}/keys?key=424`)).toEqual({ records: [] });

    await direct.produce(topic, [{ key: "4242", value: null }]);
    expect(await direct.get(topic, "4242")).toMatchObject({ value: null, partition: partitionForKey("4242", 3) });
    expect(texts(await all(direct.history(topic, "4242")))).toEqual([null, "paid", "placed"]);
    const first = await get(`${topic}/keys?key=4242&history=true&limit=2&encoding=utf8`);
    const rest = await get(`${topic}/keys?key=4242&history=true&encoding=utf8&cursor=${first.nextCursor}`);
    expect([first, rest]).toMatchObject([
      { records: [{ value: null }, { value: "paid" }] },
      { records: [{ value: "placed" }] },
    ]);
  });

  test("finds a key that another rule placed, on request, over several requests", async () => {
    const topic = await cluster.topic({ partitions: 300, replicationFactor: 1 });
    const key = Uint8Array.of(0xfb, 0xff, 0);
    const records = [299, 1].map((partition) => ({ key, partition, value: `${partition}`, timestamp: partition }));
    await cluster.direct.produce(topic, records);
    expect(await cluster.client.get(topic, key)).toBeUndefined();
    expect((await cluster.client.get(topic, key, { partition: "all" })).text()).toBe("299");
    expect(cluster.front.seen).toHaveLength(3);
    expect((await cluster.client.get(topic, key, { partition: 1 })).key).toEqual(key);
  });

  test("takes an empty key, and refuses a bad key, cursor or partition by name", async () => {
    const topic = await cluster.topic();
    await cluster.direct.produce(topic, [{ key: "", value: "empty" }, { value: "none" }]);
    expect((await cluster.direct.get(topic, "")).text()).toBe("empty");
    await expect(cluster.direct.get(topic, 4242)).rejects.toThrow("The key must be a string");
    expect((await get(`${topic}/keys`)).detail).toContain("key is required");
    expect((await get(`${topic}/keys?key=a+b&encoding=base64`)).detail).toContain("%2B");
    expect((await get(`${topic}/keys?key=a&cursor=x`)).detail).toContain("cursor");
    expect(await get(`${topic}/keys?key=a&partition=1`)).toMatchObject({ code: "UNKNOWN_TOPIC_OR_PARTITION" });
  });
});
