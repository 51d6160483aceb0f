import { expect, test } from "vitest";
import { type Api, assertProblem, eventually, range } from "../api.ts";

const hourMs = 3_600_000;

export function storageTests(api: Api) {
  const pairs = async (P, query = "") =>
    (await api.readAll(P, query)).map(({ offset, key, value }) => `${offset} ${key}=${value}`);
  const put = (P, ...entries) =>
    api.ok(
      "POST",
      `${P}/records`,
      entries.map(([key, value]) => ({ key, value })),
    );

  test("maintenance seals every replica into segments of at most segment.bytes", async () => {
    const { P } = await api.createTopic({ config: { "segment.bytes": 4096, "compression.type": "uncompressed" } });
    const values = range(20).map((n) => `${n}`.padEnd(900, "."));
    for (const value of values) await api.append(P, [value]);
    await api.maintain(P);
    for (const replica of [1, 2, 3]) {
      const segments = await api.list(`${P}/segments?replica=${replica}&limit=2`, "segments");
      expect(segments.length).toBeGreaterThanOrEqual(5);
      expect([...segments.map(({ baseOffset }) => baseOffset), 20]).toEqual([
        0,
        ...segments.map(({ endOffset }) => endOffset),
      ]);
      for (const { key, baseOffset, bytes } of segments) {
        expect(key.split("/").at(-1)).toBe(`${String(baseOffset).padStart(20, "0")}.log`);
        expect(bytes).toBeLessThanOrEqual(4096);
      }
      expect(await api.values(P, `&replica=${replica}`)).toEqual(values);
    }
  });

  test("a time finds the first record at or after it, with times out of order, before and after sealing", async () => {
    const { P } = await api.createTopic({ config: { "segment.bytes": 600 } });
    const base = Date.now() - hourMs;
    const times = range(60).map((n) => base + ((n * 37) % 50) + 3 * n);
    for (const from of range(20)) {
      await api.ok(
        "POST",
        `${P}/records`,
        times.slice(3 * from, 3 * from + 3).map((timestamp) => ({ value: 0, timestamp })),
      );
    }
    const targets = [0, ...range(12).map((n) => base + 19 * n), Math.max(...times), Math.max(...times) + 1];
    const expected = targets
      .map((target) => times.findIndex((time) => time >= target))
      .map((at) => (at === -1 ? null : at));
    const lookUp = () =>
      Promise.all(targets.map(async (time) => (await api.get(`${P}/offsets?timestamp=${time}`)).offset));
    expect(await lookUp()).toEqual(expected);
    await api.maintain(P);
    expect(await lookUp()).toEqual(expected);
    expect(await api.get(`${P}/offsets?timestamp=${new Date(targets[5]).toISOString()}`)).toEqual({
      offset: expected[5],
    });
  });

  test("deleting records moves the start, even inside a batch, and never back", async () => {
    const { P } = await api.createTopic();
    await api.append(P, range(10));
    expect(await api.ok("DELETE", `${P}/records?before=4`)).toEqual({ logStartOffset: 4 });
    expect(await api.ok("DELETE", `${P}/records?before=2`)).toEqual({ logStartOffset: 4 });
    assertProblem(await api.send("DELETE", `${P}/records?before=11`), 416, "OFFSET_OUT_OF_RANGE");
    assertProblem(await api.send("DELETE", `${P}/records`), 400, "INVALID_REQUEST", /before/);
    for (const _stage of ["active", "sealed"]) {
      expect(await api.values(P)).toEqual(range(6, 4));
      expect(await api.get(`${P}/offsets?timestamp=0`)).toEqual({ offset: 4 });
      expect(
        assertProblem(await api.send("GET", `${P}/records?offset=3`), 416, "OFFSET_OUT_OF_RANGE").logStartOffset,
      ).toBe(4);
      await api.maintain(P);
    }
  });

  test("retention by time empties the log, and offsets go on", async () => {
    const { T, P } = await api.createTopic();
    await api.append(P, range(5));
    expect((await api.maintain(P)).logStartOffset).toBe(0);
    await api.ok("PATCH", T, { config: { "retention.ms": 1 } });
    await eventually(async () => expect((await api.maintain(P)).logStartOffset).toBe(5));
    expect(await api.get(`${P}/records`)).toMatchObject({ records: [], nextOffset: 5 });
    expect((await api.append(P, ["next"])).baseOffset).toBe(5);
  });

  test("retention by size keeps at least retention.bytes", async () => {
    const config = { "segment.bytes": 1500, "retention.bytes": 3000, "compression.type": "uncompressed" };
    const { P } = await api.createTopic({ config });
    for (const _ of range(10)) await api.append(P, ["x".repeat(1000)]);
    expect((await api.maintain(P)).logStartOffset).toBe(7);
    expect((await api.readAll(P)).map(({ offset }) => offset)).toEqual([7, 8, 9]);
  });

  test("compaction keeps each key's last record at its offset on every replica, then drops tombstones", async () => {
    const { P } = await api.createTopic({ config: { "cleanup.policy": "compact", "delete.retention.ms": 0 } });
    await put(P, ["a", 1], ["b", 1], ["c", 1]);
    await put(P, ["a", 2], ["c", 2]);
    await put(P, ["c", null], ["a", 3]);
    await eventually(async () => {
      await api.maintain(P);
      for (const replica of [1, 2, 3]) expect(await pairs(P, `&replica=${replica}`)).toEqual(["1 b=1", "6 a=3"]);
    });
    expect(await api.get(`${P}/records?offset=2&maxRecords=1`)).toMatchObject({
      records: [{ offset: 6 }],
      nextOffset: 7,
    });
    expect((await api.get(P)).logStartOffset).toBe(0);
  });

  test("compaction waits for min.compaction.lag.ms, and keeps a tombstone for delete.retention.ms", async () => {
    const { T, P } = await api.createTopic({
      config: { "cleanup.policy": "compact", "min.compaction.lag.ms": hourMs },
    });
    await put(P, ["a", 1], ["a", null]);
    await api.maintain(P);
    expect(await pairs(P)).toEqual(["0 a=1", "1 a=null"]);
    await api.ok("PATCH", T, { config: { "min.compaction.lag.ms": 0 } });
    await api.maintain(P);
    await api.maintain(P);
    expect(await pairs(P)).toEqual(["1 a=null"]);
  });
}
