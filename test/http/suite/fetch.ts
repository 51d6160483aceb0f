import { expect, test } from "vitest";
import { type Api, assertProblem, range } from "../api.ts";

export function fetchTests(api: Api) {
  const offsets = (page) => page.records.map(({ offset }) => offset);

  test("a fetch starts inside a batch and fills maxRecords across segments, pages and the tail", async () => {
    const { P } = await api.createTopic();
    for (const batch of range(40)) {
      await api.append(P, range(15, batch * 15));
      if (batch === 9) await api.maintain(P);
    }
    const page = await api.get(`${P}/records?offset=7&maxRecords=590`);
    expect(page.records.map(({ offset, value }) => [offset, value])).toEqual(range(590, 7).map((n) => [n, n]));
    expect(page).toMatchObject({ nextOffset: 597, highWatermark: 600, logStartOffset: 0, leaderEpoch: 0 });
    expect(offsets(await api.get(`${P}/records`))).toEqual(range(500));
  });

  test("maxBytes stops a fetch, but never before the first record", async () => {
    const { P } = await api.createTopic();
    await api.append(
      P,
      range(10).map(() => "x".repeat(1000)),
    );
    expect(await api.get(`${P}/records?offset=2&maxBytes=1`)).toMatchObject({
      records: [{ offset: 2 }],
      nextOffset: 3,
    });
    expect(offsets(await api.get(`${P}/records?maxBytes=3500`))).toEqual([0, 1, 2]);
  });

  test("the end of the log is empty, and past either end is out of range", async () => {
    const { P } = await api.createTopic();
    expect(await api.get(`${P}/records`)).toMatchObject({ records: [], nextOffset: 0 });
    await api.append(P, [1, 2]);
    for (const offset of ["latest", 2]) {
      expect(await api.get(`${P}/records?offset=${offset}&waitMs=30`)).toMatchObject({ records: [], nextOffset: 2 });
    }
    for (const offset of [3, -1]) {
      const problem = assertProblem(await api.send("GET", `${P}/records?offset=${offset}`), 416, "OFFSET_OUT_OF_RANGE");
      expect(problem).toMatchObject({ logStartOffset: 0, highWatermark: 2 });
    }
  });

  test("a long poll returns the record that arrives while it waits", async () => {
    const { P } = await api.createTopic();
    const waiting = api.get(`${P}/records?offset=0&waitMs=20000`);
    await api.get(`${P}/records?waitMs=100`);
    await api.append(P, ["late"]);
    expect((await waiting).records).toMatchObject([{ offset: 0, value: "late" }]);
  });

  test("replica names a broker that holds the partition", async () => {
    const { P } = await api.createTopic({ assignment: [[1, 2]] });
    assertProblem(await api.send("GET", `${P}/records?replica=99`), 404, "UNKNOWN_BROKER");
    assertProblem(await api.send("GET", `${P}/records?replica=3`), 503, "REPLICA_NOT_AVAILABLE", /no replica/);
  });
}
