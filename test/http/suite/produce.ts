import { expect, test } from "vitest";
import { type Api, assertProblem, range } from "../api.ts";

const keyed = (key: string) => ({ headers: { "idempotency-key": key } });

export function produceTests(api: Api) {
  test("each acks level appends, and followers catch up unaided", async () => {
    const { P } = await api.createTopic();
    expect(await api.append(P, ["a", "b"], "?acks=ALL")).toEqual({
      partition: 0,
      baseOffset: 0,
      count: 2,
      leaderEpoch: 0,
      duplicate: false,
    });
    expect((await api.append(P, ["c"], "?acks=-1")).baseOffset).toBe(2);
    expect((await api.get(P)).highWatermark).toBe(3);
    expect((await api.append(P, ["d"], "?acks=1")).baseOffset).toBe(3);
    const queued = await api.send("POST", `${P}/records?acks=0`, { json: { value: "e" } });
    expect([queued.status, queued.body]).toEqual([202, { partition: 0, count: 1 }]);
    await api.reaches(P, { highWatermark: 5 });
    for (const replica of [1, 2, 3]) expect(await api.values(P, `&replica=${replica}`)).toEqual([..."abcde"]);
  });

  test("acks=0 keeps its order, keeps equal records, and honours an idempotency key", async () => {
    const { T, P } = await api.createTopic();
    for (const value of [0, 0, 1, 2]) await api.append(P, [value], "?acks=0");
    for (const _ of range(2)) await api.ok("POST", `${P}/records?acks=0`, { value: 3 }, keyed("once"));
    await api.ok("POST", `${P}/records?acks=0`, { value: "same key, other record" }, keyed("once"));
    const last = await api.send("POST", `${T}/records?acks=0`, { json: { value: 4 } });
    expect([last.status, last.body]).toEqual([202, { results: [{ partition: 0 }] }]);
    await api.reaches(P, { highWatermark: 6 });
    expect(await api.values(P)).toEqual([0, 0, 1, 2, 3, 4]);
  });

  test("keys go where Kafka's Java producer puts them, and keyless records share a partition", async () => {
    const { T } = await api.createTopic({ partitions: 10 });
    const records = ["", "21", "abc", "foobar", "kafka", "ключ"].map((key) => ({ key, value: 1 }));
    expect(
      (await api.ok("POST", `${T}/records`, [...records, { key: "abc", value: 1, partition: 9 }])).results,
    ).toEqual([1, 0, 7, 6, 0, 4, 9].map((partition, index) => ({ partition, offset: index === 4 ? 1 : 0 })));
    const { results } = await api.ok(
      "POST",
      `${T}/records`,
      range(20).map((value) => ({ value })),
    );
    expect(new Set(results.map(({ partition }) => partition)).size).toBe(1);
  });

  test("a repeated request returns the first offsets, even after its entry has left the tail", async () => {
    const { P } = await api.createTopic();
    await api.append(P, ["before"]);
    const send = (value) => api.send("POST", `${P}/records`, { json: { value }, ...keyed("k".repeat(255)) });
    const racing = await Promise.all(range(4).map(() => send("x")));
    expect(racing.map(({ body }) => body.baseOffset)).toEqual([1, 1, 1, 1]);
    for (const value of range(30)) await api.append(P, [value]);
    const again = await send("x");
    expect(again.body).toMatchObject({ baseOffset: 1, count: 1, duplicate: true });
    expect(again.headers.get("idempotent-replayed")).toBe("true");
    expect(assertProblem(await send("y"), 422, "IDEMPOTENCY_KEY_REUSED")).toMatchObject({
      baseOffset: 1,
      written: "no",
    });
    expect((await api.get(P)).logEndOffset).toBe(32);
  });

  test("a repeat on the topic route splits as the first did, after partitions are added", async () => {
    const { T } = await api.createTopic({ partitions: 3 });
    const records = [...range(12).map((n) => ({ key: `k${n}`, value: n })), { value: "keyless" }];
    const first = await api.ok("POST", `${T}/records`, records, keyed("k"));
    await api.ok("PATCH", T, { partitions: 7 });
    expect(await api.ok("POST", `${T}/records`, records, keyed("k"))).toEqual(first);
    for (const other of [[{ value: 1, partition: 6 }], records.map((record) => ({ ...record, partition: 0 }))]) {
      const refusal = await api.send("POST", `${T}/records`, { json: other, ...keyed("k") });
      const { partition, offset } = first.results[0];
      expect(assertProblem(refusal, 422, "IDEMPOTENCY_KEY_REUSED")).toMatchObject({
        partition,
        baseOffset: offset,
        written: "no",
      });
    }
    const { partitions } = await api.get(T);
    expect(partitions.reduce((sum, state) => sum + state.logEndOffset, 0)).toBe(13);
  });

  test("an idempotency key belongs to the topic or partition in the path, and a refusal does not use it up", async () => {
    const { T, P } = await api.createTopic({ partitions: 2 });
    expect((await api.send("POST", `${T}/records`, { json: { value: 1, partition: 2 }, ...keyed("k") })).status).toBe(
      404,
    );
    await api.ok("POST", `${T}/records`, { value: "topic", partition: 0 }, keyed("k"));
    await api.ok("POST", `${P}/records`, { value: "zero" }, keyed("k"));
    await api.ok("POST", `${T}/partitions/1/records`, { value: "one" }, keyed("k"));
    expect(await api.values(P)).toEqual(["topic", "zero"]);
  });

  test("expectedOffset lets one of several racing writers in", async () => {
    const { P } = await api.createTopic();
    const send = (value) =>
      api.send("POST", `${P}/records?expectedOffset=0`, { json: { value }, ...keyed(`k${value}`) });
    const answers = await Promise.all(range(6).map(send));
    const winner = answers.findIndex(({ status }) => status === 200);
    for (const answer of answers.toSpliced(winner, 1)) {
      expect(assertProblem(answer, 409, "OFFSET_MISMATCH")).toMatchObject({ logEndOffset: 1, written: "no" });
    }
    expect((await send(winner)).body).toMatchObject({ baseOffset: 0, duplicate: true });
    expect(await api.values(P)).toEqual([winner]);
  });

  test("one bad record stops the whole request, and is named by its place in it", async () => {
    const { T } = await api.createTopic({ partitions: 3, config: { "cleanup.policy": "compact" } });
    const good = range(6).map((n) => ({ key: `k${n}`, value: n }));
    const send = (bad) => api.send("POST", `${T}/records`, { json: [...good, bad] });
    assertProblem(await send({ value: 1 }), 400, "INVALID_RECORD", /records\[6\] has no key/);
    assertProblem(await send({ key: "k", value: 1, partition: 3 }), 404, "UNKNOWN_TOPIC_OR_PARTITION", /records\[6\]/);
    expect((await api.get(T)).partitions.map((state) => state.logEndOffset)).toEqual([0, 0, 0]);
  });
}
