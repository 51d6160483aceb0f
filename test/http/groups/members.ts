import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { type Api, assertProblem, eventually, range } from "../api.ts";
import { newGroup, offsetsOf, partitionsOf } from "./group.ts";

export function memberTests(api: Api) {
  test("the first poll returns records, and they come again until they are committed", async () => {
    const { join, offsets, topic, at } = await newGroup(api, { records: 5 });
    const member = await join();
    const first = await member.poll({ maxRecords: 3 });
    expect(first).toMatchObject({
      assignment: [{ topic: topic.name, partition: 0 }],
      positions: [at(0, 3)],
      resets: [],
    });
    expect(first.records[2]).toMatchObject({ ...at(0, 2), key: null, value: 2, headers: [] });
    expect(offsetsOf(await member.poll())).toEqual(range(5));
    expect(offsetsOf(await member.poll({ positions: first.positions }))).toEqual([3, 4]);
    expect(await offsets()).toEqual([0]);
    expect(offsetsOf(await member.poll({ commit: first.positions }))).toEqual([3, 4]);
    expect(await offsets()).toEqual([3]);
    expect((await member.poll({ commit: [at(0, 4)] }, "?encoding=base64")).records).toMatchObject([{ value: "NA==" }]);
  });

  test("a waiting poll returns with the next record", async () => {
    const { join, append } = await newGroup(api, { partitions: 2 });
    const member = await join();
    const waiting = member.poll({ waitMs: 20_000 });
    await append(1, ["late"]);
    expect((await waiting).records).toMatchObject([{ partition: 1, value: "late" }]);
  });

  test("a partition moves only after its owner has polled, and with that poll's commit", async () => {
    const { join, at, offsets } = await newGroup(api, { partitions: 2, records: 4 });
    const old = await join();
    const { positions, generation } = await old.poll({ maxRecords: 4 });
    const young = await join();
    expect(await young.poll()).toMatchObject({ assignment: [], records: [], generation: generation + 1 });
    expect(partitionsOf(await old.poll({ maxRecords: 0 }))).toEqual([0, 1]);
    expect(partitionsOf(await young.poll())).toEqual([]);
    assertProblem(await young.commit([at(1, 4)]), 409, "FENCED_MEMBER");

    expect(partitionsOf(await old.poll({ commit: positions }))).toEqual([0]);
    expect((await young.poll()).records).toMatchObject([at(1, 2), at(1, 3)]);
    assertProblem(await old.commit([at(0, 4), at(1, 4)]), 409, "FENCED_MEMBER", /-1/);
    expect((await old.poll({ commit: [at(1, 4)] })).rejected).toMatchObject([{ partition: 1 }]);
    expect(await offsets()).toEqual([2, 2]);
    expect((await young.commit([at(1, 3)])).body).toEqual({ offsets: [at(1, 3)] });
  });

  test("a member that stops polling loses its partitions, and cannot commit", async () => {
    const { join, at, offsets, G } = await newGroup(api, { records: 3 });
    const dead = await eventually(async () => {
      const member = await join({ sessionTimeoutMs: 2_000 });
      expect(offsetsOf(await member.poll())).toEqual(range(3));
      return member;
    });
    const heir = await join();
    await eventually(async () => expect(offsetsOf(await heir.poll({ waitMs: 5_000 }))).toEqual(range(3)));
    assertProblem(await dead.commit([at(0, 3)]), 404, "UNKNOWN_MEMBER_ID");
    assertProblem(await api.send("POST", `${dead.M}/poll`, { json: { commit: [at(0, 3)] } }), 404, "UNKNOWN_MEMBER_ID");
    expect(await offsets()).toEqual([0]);
    expect((await api.get(G)).members).toMatchObject([{ memberId: heir.memberId }]);
  });

  test("a member that expires alone cannot commit either", async () => {
    const { join, at } = await newGroup(api, { records: 1 });
    const member = await join({ sessionTimeoutMs: 1_000 });
    await sleep(1_500);
    assertProblem(await member.commit([at(0, 1)]), 404, "UNKNOWN_MEMBER_ID");
  });

  test("a member that leaves hands over at once", async () => {
    const { join } = await newGroup(api, { partitions: 3, records: 1 });
    const leaver = await join({ assignor: "range" });
    await leaver.poll();
    const stayer = await join();
    expect((await api.send("DELETE", leaver.M)).status).toBe(204);
    expect((await stayer.poll()).records).toHaveLength(3);
    assertProblem(await api.send("DELETE", leaver.M), 404, "UNKNOWN_MEMBER_ID");
  });

  test("members on different topics each get their own", async () => {
    const { join, topic } = await newGroup(api, { partitions: 2 });
    const other = await api.createTopic({ partitions: 2 });
    const [one, both] = [await join(), await join({ topics: [other.name, topic.name] })];
    expect((await one.poll()).assignment.map((held) => held.topic)).toEqual([topic.name, topic.name]);
    expect((await both.poll()).assignment.map((held) => held.topic)).toEqual([other.name, other.name]);
  });

  test("a busy partition does not starve the others, and takes the room that they leave", async () => {
    const { join, append } = await newGroup(api, { partitions: 3, records: 2 });
    await append(0, range(500));
    const { records } = await (await join()).poll({ maxRecords: 20 });
    expect(range(3).map((at) => records.filter(({ partition }) => partition === at).length)).toEqual([16, 2, 2]);
  });

  test("large records arrive over several polls, each within the response limit", async () => {
    const { join, append } = await newGroup(api, { partitions: 3 });
    for (const partition of range(3))
      await append(
        partition,
        range(2).map(() => "x".repeat(1_000_000)),
      );
    const member = await join();
    const first = await member.poll();
    const second = await member.poll({ commit: first.positions });
    expect(first.records).toHaveLength(4);
    expect([...first.records, ...second.records].map((it) => `${it.partition}@${it.offset}`).sort()).toEqual([
      "0@0",
      "0@1",
      "1@0",
      "1@1",
      "2@0",
      "2@1",
    ]);
  });

  test("with reset latest a member gets what comes after it joined, in new partitions too", async () => {
    const { join, append, topic } = await newGroup(api, { records: 3 });
    const member = await join({ reset: "latest" });
    await append(0, ["after"]);
    await api.ok("PATCH", topic.T, { partitions: 2 });
    await append(1, ["added"]);
    await eventually(async () =>
      expect((await member.poll()).records.map(({ value }) => value).sort()).toEqual(["added", "after"]),
    );
  });

  test("a re-created topic inherits no offset, stored or remembered", async () => {
    const { join, append, topic, at, offsets } = await newGroup(api, { records: 3 });
    const member = await join();
    const { positions } = await member.poll();
    await member.poll({ commit: positions });
    await api.ok("DELETE", topic.T);
    await api.createTopic({ name: topic.name });
    await append(0, range(5));
    expect(offsetsOf(await member.poll({ commit: [at(0, 3)], positions: [at(0, 3)] }))).toEqual(range(5));
    expect(offsetsOf(await member.poll({ commit: positions, positions }))).toEqual(range(5));
    expect(await offsets()).toEqual([0]);
  });

  test.each([
    ["earliest", 4, [4, 5]],
    ["latest", 6, []],
  ])("a position that retention passed follows reset %s, and is reported", async (reset, offset, expected) => {
    const { join, topic, at, G, offsets } = await newGroup(api, { records: 6 });
    await api.ok("PUT", `${G}/offsets`, { offsets: [at(0, 1)] });
    await api.ok("DELETE", `${topic.P}/records?before=4`);
    const member = await join({ reset });
    const answer = await member.poll();
    expect(answer.resets).toEqual([{ ...at(0, offset), reason: "retention", from: 1 }]);
    expect(offsetsOf(answer)).toEqual(expected);
    expect(await offsets()).toEqual([offset]);
  });

  test("with reset none it is the fetch's error", async () => {
    const { join, topic, at } = await newGroup(api, { records: 6 });
    await api.ok("DELETE", `${topic.P}/records?before=4`);
    const { M } = await join({ reset: "none" });
    const answer = await api.send("POST", `${M}/poll`, { json: { commit: [at(0, 1)] } });
    expect(assertProblem(answer, 416, "OFFSET_OUT_OF_RANGE")).toMatchObject({ partition: 0, logStartOffset: 4 });
  });
}
