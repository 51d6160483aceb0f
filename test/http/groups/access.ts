import { expect, test } from "vitest";
import { type Api, assertProblem, eventually } from "../api.ts";
import { newGroup } from "./group.ts";

export function groupAccessTests(api: Api) {
  async function holderOf(...pairs: string[]) {
    const scopes = pairs.map((pair) => pair.split(" ")).map(([action, resource]) => ({ action, resource }));
    return api.withKey((await api.ok("POST", "/v1/keys", { name: "test", scopes })).key);
  }

  test("a group never opens a topic outside the caller's scope", async () => {
    const { join, name, G, topic, at } = await newGroup(api, { records: 1 });
    const own = await api.createTopic();
    const { M, memberId } = await join();
    const caller = await holderOf(`admin group:${name}`, `consume topic:${own.name}`);
    const refused = [
      ["POST", `${G}/members`, { topics: [own.name, topic.name] }],
      ["POST", `${M}/poll`, {}],
      ["DELETE", M],
      ["PUT", `${G}/offsets`, { memberId, offsets: [at(0, 1)] }],
      ["PUT", `${G}/offsets`, { offsets: [at(0, 1)] }],
      ["POST", `${G}/reset`, { topic: topic.name, to: "latest", dryRun: true }],
      ["POST", `${G}/reset`, { to: "latest" }],
    ];
    for (const [method, path, json] of refused)
      assertProblem(await caller.send(method, path, { json }), 403, "FORBIDDEN");
    await caller.ok("POST", `${G}/members`, { topics: [own.name] });
    const described = await caller.send("GET", G);
    expect(described.body.offsets).toMatchObject([{ topic: own.name }]);
    expect(described.text).not.toContain(topic.name);
    expect(described.body.hiddenTopics).toBe(1);
    await eventually(async () =>
      expect(await caller.list("/v1/groups?status=true", "groups")).toMatchObject([
        { topics: [own.name], status: { lag: 0, members: 2, hiddenTopics: 1 } },
      ]),
    );
  });

  test("consuming needs the group's scope too, and does not allow administering it", async () => {
    const { name, G, topic } = await newGroup(api);
    const other = await newGroup(api);
    await other.join();
    const caller = await holderOf(`consume group:${name}`, `consume topic:${topic.name}`);
    const json = { topics: [topic.name] };
    await caller.ok("POST", `${G}/members`, json);
    const refused = [
      ["POST", `${other.G}/members`, json],
      ["GET", other.G],
      ["PATCH", G, { paused: true }],
      ["POST", `${G}/reset`, { topic: topic.name, to: 0 }],
      ["DELETE", G],
    ];
    for (const [method, path, json] of refused)
      assertProblem(await caller.send(method, path, { json }), 403, "FORBIDDEN");
    await eventually(async () =>
      expect(await caller.list("/v1/groups", "groups")).toMatchObject([{ name, topics: [topic.name] }]),
    );
  });

  test("bad requests are refused by name", async () => {
    const { join, G, topic, at } = await newGroup(api);
    const { M, memberId } = await join({ assignor: "range" });
    const topics = [topic.name];
    const invalid = [
      ["POST", `${G}/members`, { topics: [] }, /topics/],
      ["POST", `${G}/members`, { topics, sessionTimeoutMs: 999 }, /sessionTimeoutMs/],
      ["POST", `${G}/members`, { topics, assignor: "sticky" }, /members use range/],
      ["POST", `${G}/members`, { topics, sessionTimeout: 1 }, /sessionTimeout/],
      ["POST", "/v1/groups/a~b/members", { topics }, /group name/],
      ["POST", `${M}/poll`, { waitMs: 20_001 }, /waitMs/],
      ["POST", `${M}/poll`, { commit: [at(0, -1)] }, /offset/],
      ["POST", `${M}/poll`, { commit: [at(0, 1), at(0, 2)] }, /twice/],
      ["POST", `${G}/reset`, { topic: topic.name, to: "2026-01-01" }, /to .*zone/],
      ["POST", `${G}/reset`, { partition: 0, to: 0 }, /needs a topic/],
    ];
    for (const [method, path, json, detail] of invalid) {
      assertProblem(await api.send(method, path, { json }), 400, "INVALID_REQUEST", detail);
    }
    const unknown = [
      ["POST", `${G}/members`, { topics: ["missing"] }, "UNKNOWN_TOPIC_OR_PARTITION"],
      ["PUT", `${G}/offsets`, { memberId, offsets: [at(1, 0)] }, "UNKNOWN_TOPIC_OR_PARTITION"],
      ["POST", `${G}/reset`, { topic: topic.name, partition: 1, to: 0 }, "UNKNOWN_TOPIC_OR_PARTITION"],
      ["POST", `${G}/members/__proto__/poll`, undefined, "UNKNOWN_MEMBER_ID"],
      ["PATCH", "/v1/groups/missing", { paused: true }, "UNKNOWN_GROUP"],
    ];
    for (const [method, path, json, code] of unknown) assertProblem(await api.send(method, path, { json }), 404, code);
  });
}
