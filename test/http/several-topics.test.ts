import { expect, test } from "vitest";
import { GroupCommit } from "../../engine/leader/group-commit/group-commit.ts";
import { createApp } from "../../functions/api/app.ts";
import { memoryContext } from "../support/memory-context.ts";
import { Api, assertProblem, range } from "./api.ts";

const everything = [{ action: "admin", resource: "*" }];

function apiOf(ctx, scopes = everything) {
  const app = createApp(ctx, { access: { kind: "external", identify: async () => ({ id: "test", scopes }) } });
  return new Api({ url: "http://127.0.0.1" }, async (url, init) => app.fetch(new Request(url, init)));
}

async function twoTopics(fieldsOfB = {}) {
  const memory = memoryContext();
  const api = apiOf(memory.ctx);
  const [a, b] = [
    await api.createTopic({ name: "a", partitions: 2 }),
    await api.createTopic({ name: "b", ...fieldsOfB }),
  ];
  return { ...memory, api, a, b };
}

const json = {
  topics: [
    {
      topic: "a",
      records: [
        { value: 1, partition: 1 },
        { value: 2, partition: 0 },
        { value: 3, partition: 1 },
      ],
    },
    { records: [{ key: "k", value: 4 }], topic: "b" },
  ],
};
const topics = [
  {
    topic: "a",
    results: [
      { partition: 1, offset: 0 },
      { partition: 0, offset: 0 },
      { partition: 1, offset: 1 },
    ],
  },
  { topic: "b", results: [{ partition: 0, offset: 0 }] },
];

test("several topics share one pack, and a repeat with the same key writes nothing", async () => {
  const { api, stores, b } = await twoTopics();
  const send = (json) => api.send("POST", "/v1/records", { json, headers: { "idempotency-key": "once" } });
  expect(await send(json)).toMatchObject({ status: 200, body: { topics } });
  expect(stores.get(2).keys("packs/")).toHaveLength(1);
  const repeat = await send(json);
  expect([repeat.body, repeat.headers.get("idempotent-replayed")]).toEqual([{ topics }, "true"]);
  expect(await api.values(b.P)).toEqual([4]);
  const other = await send({ topics: [{ topic: "a", records: [{ value: "other", partition: 0 }] }] });
  assertProblem(other, 422, "IDEMPOTENCY_KEY_REUSED");
});

test("acks=0 queues each partition's records", async () => {
  const { api, queue } = await twoTopics();
  expect((await api.send("POST", "/v1/records?acks=0", { json })).status).toBe(202);
  expect(queue.messages).toHaveLength(3);
});

test("a partition that fails gives 207, and when all do the problem carries the results", async () => {
  const { api } = await twoTopics({ assignment: [[1]] });
  const send = (topics) => api.send("POST", "/v1/records", { json: { topics }, headers: { "idempotency-key": "k" } });
  const toB = (value) => ({ topic: "b", records: [{ value, partition: 0 }] });
  await send([toB(1)]);
  const failed = { topic: "b", results: [{ partition: 0, error: { code: "IDEMPOTENCY_KEY_REUSED" } }] };
  expect(await send([json.topics[0], toB(2)])).toMatchObject({ status: 207, body: { topics: [topics[0], failed] } });
  expect(await send([toB(2)])).toMatchObject({ status: 422, body: { written: "no", topics: [failed] } });
});

test("each topic needs its own scope, and a refusal writes nothing", async () => {
  const { ctx, api, a } = await twoTopics();
  const writer = apiOf(ctx, [{ action: "produce", resource: "topic:a" }]);
  assertProblem(await writer.send("POST", "/v1/records", { json }), 403, "FORBIDDEN", /topic:b/);
  expect(await api.values(a.P)).toEqual([]);
  expect(await writer.ok("POST", "/v1/records", { topics: [json.topics[0]] })).toEqual({ topics: [topics[0]] });
});

const records = [{ value: 1 }];
test.each([
  [400, /lacks records/, [{ topic: "b" }]],
  [400, /topics\[1\].records is empty/, [{ topic: "b", records: [] }]],
  [400, /topics\[1\].topic is not a JSON string/, [{ topic: 1, records }]],
  [400, /unknown or repeated field "toString"/, [{ topic: "b", records, toString: 1 }]],
  [400, /listed twice/, [{ topic: "a", records }]],
  [400, /topics\[1\].records\[1\] \(line 1\) has no value/, [{ topic: "b", records: [{ value: 1 }, {}] }]],
  [400, /at most 100 topics/, range(100).map((at) => ({ topic: `t${at}`, records }))],
  [413, /10.?000/, [{ topic: "b", records: range(9_998).map((value) => ({ value })) }]],
  [404, /missing/, [{ topic: "missing", records }]],
  [404, /topic b: records\[0\] names partition 1/, [{ topic: "b", records: [{ value: 1, partition: 1 }] }]],
])("a request is refused whole with %i, %s", async (status, detail, more) => {
  const { api, a } = await twoTopics();
  const { body } = await api.send("POST", "/v1/records", { json: { topics: [json.topics[0], ...more] } });
  expect(body).toMatchObject({ status, written: "no", detail: expect.stringMatching(detail) });
  expect(await api.values(a.P)).toEqual([]);
});

test("a full group commit buffer answers 429, writes nothing, and takes the retry", async () => {
  const { ctx, b } = await twoTopics();
  const api = apiOf({ ...ctx, groupCommit: new GroupCommit(ctx, { windowMs: 0, bufferBytesMax: 1 }) });
  const send = (value) => api.send("POST", `${b.P}/records`, { json: { value } });
  const [taken, refused] = await Promise.all([send("first"), send("second")]);
  expect(taken.status).toBe(200);
  expect(assertProblem(refused, 429, "THROTTLED").written).toBe("no");
  await send("second");
  expect(await api.values(b.P)).toEqual(["first", "second"]);
});

test("the format can be seen with describe, and upgraded only with admin", async () => {
  const { ctx } = memoryContext();
  const reader = apiOf(ctx, [{ action: "describe", resource: "*" }]);
  assertProblem(await reader.send("POST", "/v1/format/upgrade"), 403, "FORBIDDEN");
  expect(await reader.get("/v1/format")).toEqual({ format: 1, newest: 2 });
  await apiOf(ctx).ok("POST", "/v1/format/upgrade");
  expect(await reader.get("/v1/format")).toEqual({ format: 2, newest: 2 });
});
