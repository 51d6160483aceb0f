import { gzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import * as z from "zod";
import { isSameKey } from "../../engine/service/keyring.ts";
import { createApp } from "../../functions/api/app.ts";
import { upToFirstFault } from "../../functions/api/http/first-fault.ts";
import { apiRoutes } from "../../functions/api/routes/index.ts";
import { WorkBudget } from "../../shared/work-budget.ts";
import { memoryContext } from "../support/memory-context.ts";
import { Api, assertProblem, eventually, range } from "./api.ts";

const adminKey = "admin-key";

function host(options = {}) {
  const memory = memoryContext();
  const access = { kind: "keys", isAdminKey: async (key) => isSameKey(key, adminKey) };
  const app = createApp(memory.ctx, { access, ...options });
  const api = new Api({ url: "http://127.0.0.1", key: adminKey }, async (url, init) => app.request(url, init));
  const makeKey = (action, resource, more = {}) =>
    api.ok("POST", "/v1/keys", { name: "k", scopes: [{ action, resource }], ...more });
  return { ...memory, api, makeKey };
}

/** A body that ends only on `end()`. `asked` resolves once the server has begun to read it. */
function heldBody(json) {
  let [onAsked, end] = [];
  const asked = new Promise((resolve) => (onAsked = resolve));
  const ended = new Promise((resolve) => (end = resolve));
  async function* chunks() {
    yield Buffer.from(JSON.stringify(json));
    onAsked();
    await ended;
  }
  return { body: chunks(), asked, end };
}

describe("lists", () => {
  const create = (api, assignment, key = adminKey) =>
    api.send("POST", "/v1/topics", {
      key,
      body: gzipSync(JSON.stringify({ name: "t", assignment })),
      headers: { "content-encoding": "gzip" },
    });

  test("a caller who could never succeed is refused before the body is parsed", async () => {
    const { api, makeKey } = host();
    const { key } = await makeKey("describe", "*");
    for (const { method, path } of apiRoutes.filter((route) => route.body || route.rawBodies)) {
      const answer = await api.send(method, path.replace(/\{\w+\}/g, "1"), { key, body: "not JSON" });
      assertProblem(answer, 403, "FORBIDDEN");
    }
  });

  test("too many values, too long a list and the first bad item are each named", async () => {
    const { api } = host();
    const lists = (length, item) => Array(1_000).fill(Array(length).fill(item));
    assertProblem(await create(api, lists(1_390, {})), 400, "INVALID_REQUEST", /1391003 JSON values.*200000/);
    assertProblem(await create(api, lists(190, {})), 400, "INVALID_REQUEST", /assignment\[0\]\[0\] must be a number/);
    assertProblem(await create(api, lists(101, 1)), 400, "INVALID_REQUEST", /assignment\[0\] must be at most 100 /);
  });

  test("the longest valid poll is within the limit on values", async () => {
    const offsets = range(10_000).map((partition) => ({
      topic: "t",
      partition,
      offset: 0,
      leaderEpoch: 0,
      fence: "f",
    }));
    const json = { commit: offsets, positions: offsets };
    assertProblem(await host().api.send("POST", "/v1/groups/g/members/m/poll", { json }), 404, "UNKNOWN_MEMBER_ID");
  });

  /** For each list in a JSON Schema, its bound and a body that has a hundred bad items there. */
  function listsIn(schema) {
    const within = (child, wrap) => listsIn(child).map(({ max, body }) => ({ max, body: wrap(body) }));
    return [
      ...(schema.type === "array" ? [{ max: schema.maxItems, body: Array(100).fill(true) }] : []),
      ...(schema.items ? within(schema.items, (body) => [body, body]) : []),
      ...(schema.anyOf ?? []).flatMap(listsIn),
      ...Object.entries(schema.properties ?? {}).flatMap(([name, field]) =>
        within(field, (body) => ({ [name]: body })),
      ),
    ];
  }

  test("every list in every body has a bound, and only its first bad item is reported", () => {
    const lists = apiRoutes.flatMap(({ operationId, body: schema }) =>
      schema ? listsIn(z.toJSONSchema(schema, { io: "input" })).map((list) => ({ ...list, operationId, schema })) : [],
    );
    expect(lists.length).toBeGreaterThanOrEqual(8);
    for (const { operationId, schema, max, body } of lists) {
      expect(max, operationId).toBeLessThanOrEqual(10_000);
      expect(schema.safeParse(body).error.issues.length, operationId).toBeGreaterThanOrEqual(100);
      expect(schema.safeParse(upToFirstFault(schema, body)).error.issues.length, operationId).toBeLessThan(5);
    }
  });
});

describe("a body that is held back", () => {
  test.each([
    ["POST", "/v1/keys", { name: "heir", scopes: [{ action: "admin", resource: "*" }] }],
    ["POST", "/v1/topics", { name: "other" }],
    ["PATCH", "/v1/topics/t", { partitions: 2 }],
    ["POST", "/v1/topics/t/records", { value: 1 }],
    ["POST", "/v1/topics/t/partitions/0/records", { value: 1 }],
    ["POST", "/v1/topics/t/raw", "any"],
    ["POST", "/v1/groups/g/members", { topics: ["t"] }],
  ])("until its key is deleted changes nothing: %s %s", async (method, path, json) => {
    const { api, makeKey, table } = host();
    await api.createTopic({ name: "t" });
    const { id, key } = await makeKey("admin", "*");
    const { body, asked, end } = heldBody(json);
    const answer = api.send(method, path, { key, body });
    await asked;
    await api.ok("DELETE", `/v1/keys/${id}`);
    const before = structuredClone(table.items());
    end();
    assertProblem(await answer, 401, "UNAUTHENTICATED");
    expect(table.items()).toEqual(before);
  });

  test("until its key in the URL expires is refused", async () => {
    const { api, makeKey, ctx, skip } = host();
    const { T } = await api.createTopic();
    const { key } = await makeKey("produce", "*", { inUrl: true, expiresAt: ctx.clock.now() + 600_000 });
    const { body, asked, end } = heldBody("any");
    const answer = api.send("POST", `${T}/raw?token=${key}`, { key: null, body });
    await asked;
    skip(600_000);
    end();
    expect(assertProblem(await answer, 401, "UNAUTHENTICATED", /expired/).written).toBe("no");
  });
});

describe("the budget for work in flight", () => {
  test("serves one request of any size, and refuses others until it is done", () => {
    const budget = new WorkBudget(100);
    const [large, small] = [budget.lease(), budget.lease()];
    small.add(99);
    large.add(500);
    large.add(500);
    expect(() => small.add(1)).toThrow(expect.objectContaining({ code: "THROTTLED" }));
    expect(budget.heldBytes).toBe(1_000);
    for (const lease of [large, large, small]) lease.release();
    expect(budget.heldBytes).toBe(0);
  });

  test("a produce past it gets 429 and writes nothing, while reads go on", async () => {
    const budget = new WorkBudget(1_000);
    const { api } = host({ budget });
    const { P } = await api.createTopic();
    const value = "x".repeat(1_000);
    const { body, end } = heldBody({ value });
    const first = api.send("POST", `${P}/records`, { body });
    await eventually(() => expect(budget.heldBytes).toBeGreaterThan(1_000));

    const refused = await api.send("POST", `${P}/records`, { json: { value: "refused" } });
    expect(assertProblem(refused, 429, "THROTTLED", /work in flight/).written).toBe("no");
    expect(refused.headers.get("retry-after")).toBe("1");
    expect(await api.values(P)).toEqual([]);

    end();
    await first;
    assertProblem(await api.send("POST", `${P}/records`, { json: { valeu: 1 } }), 400, "INVALID_RECORD");
    expect(budget.heldBytes).toBe(0);
    await api.append(P, ["later"]);
    expect(await api.values(P)).toEqual([value, "later"]);
  });
});
