import { expect, test } from "vitest";
import { type Api, assertProblem, eventually, range } from "../api.ts";
import { newGroup, offsetsOf } from "./group.ts";

export function groupAdminTests(api: Api) {
  test("a group is described with its members and lag, and is listed", async () => {
    const { join, at, G, name, topic } = await newGroup(api, { partitions: 2, records: 5 });
    assertProblem(await api.send("GET", G), 404, "UNKNOWN_GROUP");
    const { memberId, commit } = await join();
    await commit([at(0, 2)]);
    expect(await api.get(G)).toMatchObject({
      name,
      paused: false,
      assignor: "sticky",
      members: [{ memberId, topics: [topic.name], assignment: [{ partition: 0 }, { partition: 1 }] }],
      offsets: [
        { ...at(0, 2), lag: 3, committed: true, memberId },
        { ...at(1, 0), lag: 5, committed: false },
      ],
    });
    await eventually(async () =>
      expect(await api.list("/v1/groups?limit=3", "groups")).toContainEqual(expect.objectContaining({ name })),
    );
  });

  test("the list can show each group's lag, and the unread records that were deleted", async () => {
    const { join, at, G, name, topic } = await newGroup(api, { partitions: 2, records: 5 });
    await (await join()).commit([at(0, 1)]);
    await api.ok("DELETE", `${topic.P}/records?before=4`);
    expect((await api.get(G)).offsets).toMatchObject([
      { lag: 1, deletedUnread: 3 },
      { lag: 5, deletedUnread: 0 },
    ]);
    const status = { push: false, members: 1, lag: 6, deletedUnread: 3, failingPartitions: 0, hiddenTopics: 0 };
    await eventually(async () =>
      expect(await api.list("/v1/groups?status=true", "groups")).toContainEqual(
        expect.objectContaining({ name, status }),
      ),
    );
  });

  test("offsets are set, and a group is deleted, only while it has no members", async () => {
    const { join, at, G } = await newGroup(api, { records: 5 });
    const set = (offset: number) => api.send("PUT", `${G}/offsets`, { json: { offsets: [at(0, offset)] } });
    expect((await set(3)).body).toEqual({ offsets: [at(0, 3)] });
    const member = await join();
    assertProblem(await set(0), 409, "NON_EMPTY_GROUP");
    assertProblem(await api.send("DELETE", G), 409, "NON_EMPTY_GROUP");
    expect(offsetsOf(await member.poll())).toEqual([3, 4]);
    await api.ok("DELETE", member.M);
    expect((await api.send("DELETE", G)).status).toBe(204);
    assertProblem(await api.send("DELETE", G), 404, "UNKNOWN_GROUP");
    expect(offsetsOf(await (await join()).poll())).toEqual(range(5));
  });

  test("a reset goes to the start, the end, an offset or a time, and reports each clamp", async () => {
    const { reset, offsets, topic, G } = await newGroup(api);
    const day = (date: number) => `2100-01-0${date}T00:00:00Z`;
    await api.ok(
      "POST",
      `${topic.P}/records`,
      range(6, 1).map((date) => ({ value: date, timestamp: day(date) })),
    );
    await api.ok("DELETE", `${topic.P}/records?before=2`);
    expect((await reset({ to: "latest", dryRun: true })).offsets).toMatchObject([{ offset: 6, previous: null }]);
    assertProblem(await api.send("GET", G), 404, "UNKNOWN_GROUP");
    const cases = [
      ["earliest", 2, null],
      ["latest", 6, null],
      [4, 4, null],
      [2, 2, null],
      [6, 6, null],
      [1, 2, "start"],
      [99, 6, "end"],
      [9_999_999_999, 6, "end"],
      [Number.MAX_SAFE_INTEGER, 6, "end"],
      [day(5), 4, null],
      [day(1), 2, "start"],
      [day(9), 6, "end"],
    ];
    for (const [to, offset, clamped] of cases) {
      const outcome = { partition: 0, offset, clamped, expired: clamped === "start" };
      expect((await reset({ to })).offsets, `to ${to}`).toMatchObject([outcome]);
      expect(await offsets()).toEqual([offset]);
    }
    expect((await reset({ to: 3, dryRun: true, topic: undefined })).offsets).toMatchObject([
      { offset: 3, previous: 6 },
    ]);
    expect(await offsets()).toEqual([6]);
  });

  test("a time given as an offset is refused, and moves nothing", async () => {
    const { join, reset, offsets, at, topic, G } = await newGroup(api, { records: 5 });
    const refused = (answer) =>
      assertProblem(answer, 400, "INVALID_REQUEST", /looks like the time 2026-01-01T00:00:00/);
    const resetTo = (to: number) => api.send("POST", `${G}/reset`, { json: { topic: topic.name, to } });
    const seconds = Date.parse("2026-01-01T00:00:00Z") / 1000;
    refused(await resetTo(seconds));
    assertProblem(await api.send("GET", G), 404, "UNKNOWN_GROUP");
    await reset({ to: 2 });
    for (const time of [seconds, seconds * 1e3, seconds * 1e6]) {
      refused(await resetTo(time));
      refused(await api.send("PUT", `${G}/offsets`, { json: { offsets: [at(0, time)] } }));
    }
    refused(await (await join()).commit([at(0, seconds * 1e3)]));
    expect(await offsets()).toEqual([2]);
  });

  test("a reset fences a live member, however often it repeats its poll", async () => {
    const { join, reset, offsets, at } = await newGroup(api, { partitions: 2, records: 4 });
    const member = await join();
    const { positions } = await member.poll();
    await reset({ to: 1, partition: 0 });
    assertProblem(await member.commit([at(0, 4)]), 409, "FENCED_MEMBER");
    for (const _lostResponse of range(2)) {
      const answer = await member.poll({ commit: positions, positions });
      expect(answer.records).toMatchObject([at(0, 1), at(0, 2), at(0, 3)]);
      expect(answer.resets).toEqual([{ ...at(0, 1), reason: "reset", from: 4 }]);
      expect(await offsets()).toEqual([1, 4]);
    }
    await member.poll({ commit: (await member.poll()).positions });
    expect(await offsets()).toEqual([4, 4]);
  });

  test("a reset also fences offsets that come with no fence, until a poll has told of it", async () => {
    const { join, reset, offsets, at } = await newGroup(api, { records: 4 });
    const member = await join();
    await member.poll();
    await reset({ to: "earliest" });
    const bare = { commit: [at(0, 4)], positions: [at(0, 4)] };
    await member.poll({ ...bare, maxRecords: 0 });
    expect(offsetsOf(await member.poll(bare))).toEqual(range(4));
    expect(await offsets()).toEqual([0]);
    expect(await member.poll(bare)).toMatchObject({ records: [], resets: [], rejected: [] });
    expect(await offsets()).toEqual([4]);
  });

  test("a paused group gets no records, and a waiting poll goes on when it is resumed", async () => {
    const { join, G } = await newGroup(api, { records: 2 });
    const member = await join();
    expect(await api.ok("PATCH", G, { paused: true })).toMatchObject({ paused: true, offsets: [{ lag: 2 }] });
    expect(await member.poll()).toMatchObject({ paused: true, records: [], positions: [{ offset: 0 }] });
    const waiting = member.poll({ waitMs: 20_000 });
    await api.ok("PATCH", G, { paused: false });
    expect(offsetsOf(await waiting)).toEqual([0, 1]);
  });
}
