import { describe, expect, test } from "vitest";
import { isSameKey, keyCacheMs } from "../../engine/service/keyring.ts";
import { createApp } from "../../functions/api/app.ts";
import { onTopic } from "../../shared/protocol/scopes.ts";
import { StoreError } from "../../shared/store-error.ts";
import { memoryContext } from "../support/memory-context.ts";
import { deliverOrThrow } from "../support/memory-queue.ts";
import { Api, assertProblem, range } from "./api.ts";

const adminKey = "admin-key";
const byKey = { kind: "keys", isAdminKey: async (key) => isSameKey(key, adminKey) };

/** The app on in-memory stores, called directly. Each call stands for another process on the same stores. */
function host(ctx, options = {}) {
  const app = createApp(ctx, { access: byKey, ...options });
  return new Api({ url: "http://127.0.0.1:8080", key: adminKey }, async (url, init) => app.request(url, init));
}

const everything = { name: "k", scopes: [{ action: "describe", resource: "*" }] };
const failing = (failure) => () => Promise.reject(new StoreError(failure, `the store said ${failure}`));

describe("keys", () => {
  test("a deleted key stops at once in its own process, and within the stated time in another", async () => {
    const { ctx, skip } = memoryContext();
    const [here, there] = [host(ctx), host(ctx)];
    const { id, key } = await here.ok("POST", "/v1/keys", everything);
    for (const api of [here, there]) await api.withKey(key).get("/v1/topics");
    await here.ok("DELETE", `/v1/keys/${id}`);
    assertProblem(await here.send("GET", "/v1/topics", { key }), 401, "UNAUTHENTICATED");
    skip(keyCacheMs);
    assertProblem(await there.send("GET", "/v1/topics", { key }), 401, "UNAUTHENTICATED");
  });

  test("a produce reads its topic while its key is being read, and tells a stranger nothing of it", async () => {
    const { ctx, skip } = memoryContext({ tuning: { topicCacheMs: 1_000 } });
    const { P } = await host(ctx).createTopic();
    const scopes = [{ action: "produce", resource: "*" }];
    const { key } = await host(ctx).ok("POST", "/v1/keys", { name: "k", scopes });
    skip(keyCacheMs);
    const steps = [];
    async function get(item) {
      steps.push(`ask ${item.pk}`);
      await new Promise(setImmediate);
      steps.push("answer");
      return ctx.table.get(item);
    }
    await host({ ...ctx, table: { ...ctx.table, get } })
      .withKey(key)
      .append(P, range(1));
    expect(steps.slice(0, 4)).toEqual(["ask keys", "ask topics", "ask cluster", "answer"]);
    expect(steps.lastIndexOf("ask topics")).toBe(1);

    const stranger = { key: key.replace(/.{40}$/, "x".repeat(40)) };
    assertProblem(await host(ctx).send("POST", "/v1/topics/absent/records", stranger), 401, "UNAUTHENTICATED");
  });

  test("a key expires", async () => {
    const { ctx, skip } = memoryContext();
    const api = host(ctx);
    const { key } = await api.ok("POST", "/v1/keys", { ...everything, expiresAt: ctx.clock.now() + 600_000 });
    await api.withKey(key).get("/v1/topics");
    skip(600_000);
    assertProblem(await api.send("GET", "/v1/topics", { key }), 401, "UNAUTHENTICATED", /expired/);
  });

  test("no key or record reaches the logs, and no key the table", async () => {
    const { ctx, table, logs } = memoryContext();
    const api = host({ ...ctx, table: { ...ctx.table, update: failing("refused") } });
    const { T } = await host(ctx).createTopic();
    const { key } = await api.ok("POST", "/v1/keys", {
      name: "k",
      inUrl: true,
      scopes: [{ action: "produce", resource: "*" }],
    });
    const answer = await api.send("POST", `${T}/raw?token=${key}&key=private`, {
      body: "private",
      key: null,
    });
    expect(answer.status).toBe(503);
    expect(logs.at(-1).fields).toMatchObject({ operation: "produceRaw", requestId: answer.body.requestId });
    expect(logs.map(({ fields }) => fields?.operation)).toContain("createKey");
    expect(JSON.stringify([logs, table.items()])).not.toMatch(new RegExp(`${key.slice(-20)}|${adminKey}|private`));
  });

  test("an empty admin key lets nobody in", async () => {
    const api = host(memoryContext().ctx, { access: { kind: "keys", isAdminKey: async () => true } });
    assertProblem(await api.send("GET", "/v1/topics", { key: null }), 401, "UNAUTHENTICATED");
    expect(isSameKey("", "")).toBe(false);
  });

  test("a caller that the front has authenticated is held to its scopes, and keys count for nothing", async () => {
    const { ctx } = memoryContext();
    const [mine, other] = [await host(ctx).createTopic(), await host(ctx).createTopic()];
    const behind = (caller) => host(ctx, { access: { kind: "external", identify: async () => caller } });
    const api = behind({ id: "role", scopes: [onTopic("produce", mine.name)] });
    await api.append(mine.P, [1]);
    assertProblem(await api.send("POST", `${other.P}/records`, { json: { value: 1 } }), 403, "FORBIDDEN");
    assertProblem(await behind(undefined).send("GET", "/v1/topics"), 401, "UNAUTHENTICATED");
  });
});

describe("browsers", () => {
  const open = (options = {}) => host(memoryContext().ctx, { access: { kind: "open" }, ...options });

  test.each([
    [{}, 200],
    [{ host: "LOCALHOST:8080", origin: "http://127.0.0.1:8080" }, 200],
    [{ host: "[::1]:8080", origin: "http://[::1]:8080" }, 200],
    [{ host: "example.com:8080" }, 403],
    [{ host: "127.0.0.1.example.com" }, 403],
    [{ origin: "http://example.com:8080" }, 403],
    [{ origin: "http://localhost:3000" }, 403],
    [{ origin: "null" }, 403],
  ])("an open server answers %j with %i", async (headers, status) => {
    const api = open({ console: async () => ({ script: "", style: "" }) });
    for (const path of ["/v1/topics", "/v1/health", "/console"]) {
      expect((await api.send("GET", path, { key: null, headers })).status).toBe(status);
    }
  });

  test("CORS is off until origins are named", async () => {
    const preflight = (api, origin) =>
      api.send("OPTIONS", "/v1/topics", {
        key: null,
        headers: {
          origin,
          "access-control-request-method": "PATCH",
          "access-control-request-headers": "authorization",
        },
      });
    const allowed = (answer) => answer.headers.get("access-control-allow-origin");
    const { ctx } = memoryContext();
    const origin = "https://app.example";
    const api = host(ctx, { corsOrigins: [origin] });
    expect(allowed(await preflight(host(ctx), origin))).toBeNull();
    expect(allowed(await preflight(api, "https://other.example"))).toBeNull();
    expect(allowed(await preflight(api, origin))).toBe(origin);
    expect(allowed(await api.send("GET", "/v1/topics", { key: null, headers: { origin } }))).toBe(origin);
  });
});

describe("failures", () => {
  test.each([
    ["throttled", 429, "THROTTLED", "no"],
    ["refused", 503, "STORAGE_ERROR", "no"],
    ["unknown", 503, "STORAGE_ERROR", "maybe"],
  ])("a queue that answers %s gives %i", async (failure, status, code, written) => {
    const api = host({ ...memoryContext().ctx, queue: { send: failing(failure) } });
    const { T, P } = await api.createTopic();
    for (const path of [T, P]) {
      const answer = await api.send("POST", `${path}/records?acks=0`, { json: { value: 1 } });
      expect(assertProblem(answer, status, code).written).toBe(written);
      expect(answer.headers.get("retry-after")).toBe("1");
    }
  });

  test("10,000 failed records still fit one response, and one doubtful partition makes the request doubtful", async () => {
    let sends = 0;
    const send = () => Promise.reject(new StoreError(sends++ ? "unknown" : "refused", "é".repeat(2000)));
    const api = host({ ...memoryContext().ctx, queue: { send } });
    const { T } = await api.createTopic({ partitions: 2 });
    const json = range(10_000).map((value) => ({ value, partition: value % 2 }));
    const answer = await api.send("POST", `${T}/records?acks=0`, { json });
    expect(assertProblem(answer, 503, "STORAGE_ERROR").written).toBe("maybe");
    expect((answer.bytes.length * 4) / 3).toBeLessThan(6_000_000);
  });

  test("a bug is logged under the request's id, and not shown", async () => {
    const { ctx, logs } = memoryContext();
    const table = { ...ctx.table, get: () => Promise.reject(new TypeError("inner detail")) };
    const answer = await host({ ...ctx, table }, { requestId: () => "r-1" }).send("POST", "/v1/topics/t/raw");
    expect(answer.body).toMatchObject({ status: 500, code: "INTERNAL_ERROR", requestId: "r-1", written: "maybe" });
    expect(answer.text).not.toContain("inner detail");
    expect(logs).toMatchObject([
      { level: "error", fields: { requestId: "r-1", cause: expect.stringContaining("inner detail") } },
    ]);
  });

  test.each(["offset=1&offset=2", "offset=%ff"])("the query %s is refused by name", async (query) => {
    const answer = await host(memoryContext().ctx).send("GET", `/v1/topics/t/partitions/0/records?${query}`);
    assertProblem(answer, 400, "INVALID_REQUEST", /offset.*(twice|UTF-8)/);
  });
});

test("a topic's idempotency key is free again after the window", async () => {
  const { ctx, skip } = memoryContext();
  const api = host(ctx);
  const { T } = await api.createTopic({ partitions: 2 });
  const send = (value) => api.send("POST", `${T}/records`, { json: { value }, headers: { "idempotency-key": "k" } });
  await send(0);
  skip(ctx.tuning.idempotenceWindowMs - 600_000);
  expect((await send(1)).status).toBe(422);
  skip(600_000);
  expect((await send(1)).status).toBe(200);
});

test("keyed requests to one topic share no partition key, and their items expire", async () => {
  const { ctx, table } = memoryContext();
  const api = host(ctx);
  const { T } = await api.createTopic();
  for (const key of ["a", "b", "c"]) {
    await api.ok("POST", `${T}/records`, { value: 1 }, { headers: { "idempotency-key": key } });
  }
  const pins = [...table.items()].filter(({ sk }) => sk === "pin");
  expect(new Set(pins.map(({ pk }) => pk)).size).toBe(3);
  for (const { ttl } of pins) expect(ttl * 1000 - ctx.clock.now()).toBeLessThan(ctx.tuning.idempotenceWindowMs + 1000);
});

test("a cursor of the partitions on a broker names no hidden topic", async () => {
  const api = host(memoryContext().ctx);
  for (const name of ["a-mine", "c-mine"]) await api.createTopic({ name, assignment: [[1]] });
  await api.createTopic({ name: "b-hidden", assignment: [[2]] });
  const scopes = ["topic:a-*", "topic:c-*"].map((resource) => ({ action: "describe", resource }));
  const scoped = api.withKey((await api.ok("POST", "/v1/keys", { name: "k", scopes })).key);
  const first = await scoped.get("/v1/partitions?broker=1&limit=1");
  expect(Buffer.from(first.nextCursor, "base64url").toString()).toBe("c-mine#0");
  const second = await scoped.get(`/v1/partitions?broker=1&limit=1&cursor=${first.nextCursor}`);
  expect([...first.partitions, ...second.partitions].map(({ topic }) => topic)).toEqual(["a-mine", "c-mine"]);
  assertProblem(await scoped.send("GET", "/v1/partitions?broker=9"), 404, "UNKNOWN_BROKER");
});

describe("webhooks", () => {
  test("a header that holds the key among other text is not kept", async () => {
    const api = host(memoryContext().ctx);
    const { T, P } = await api.createTopic();
    const scopes = [{ action: "produce", resource: "*" }];
    const { key } = await api.ok("POST", "/v1/keys", { name: "k", inUrl: true, scopes });
    const basic = `Basic ${btoa(`user:${key}`)}`;
    for (const [token, headers] of [
      [`&token=${key}`, { "x-copy": `/hook?token=${key}` }],
      ["", { authorization: basic, "x-copy": basic }],
    ]) {
      await api.ok("POST", `${T}/raw?keepHeaders=x-copy&n=1${token}`, undefined, { key: null, headers });
    }
    const records = await api.readAll(P, "&encoding=utf8");
    expect(records.map(({ headers }) => headers)).toEqual(Array(2).fill([{ key: "n", value: "1" }]));
  });

  test("a sender's own token parameter is no obstacle beside a key in the header", async () => {
    const api = host(memoryContext().ctx);
    const { T, P } = await api.createTopic();
    await api.ok("POST", `${T}/raw?token=theirs`);
    assertProblem(await api.send("POST", `${T}/raw?token=theirs`, { key: "wrong" }), 401, "UNAUTHENTICATED");
    expect((await api.readAll(P)).map(({ headers }) => headers)).toEqual([[]]);
  });
});

describe("the queue's worker", () => {
  async function queueOne() {
    const memory = memoryContext();
    const api = host(memory.ctx);
    const topic = await api.createTopic({ replicationFactor: 1 });
    await api.append(topic.P, ["queued"], "?acks=0");
    return { ...memory, ...topic, api, body: memory.queue.messages[0].body };
  }

  const deliverOne = (ctx, body) => deliverOrThrow(ctx, [{ group: "any", body }]);

  test("a message delivered twice is written once", async () => {
    const { ctx, api, P, body } = await queueOne();
    await deliverOne(ctx, body);
    for (const value of range(30)) await api.append(P, [value]);
    await deliverOne(ctx, body);
    expect(await api.values(P)).toEqual(["queued", ...range(30)]);
  });

  test("a message for a deleted topic is dropped with a log line, and never reaches a new topic of that name", async () => {
    const { ctx, api, logs, name, T, P, body } = await queueOne();
    await api.ok("DELETE", T);
    await api.createTopic({ name, replicationFactor: 1 });
    await deliverOne(ctx, body);
    expect(logs.at(-1)).toMatchObject({ level: "warn", fields: { topic: name, reason: "its topic was deleted" } });
    expect(await api.values(P)).toEqual([]);
  });

  test("a message that cannot be written yet, or is from a later release, is left for another try", async () => {
    const { ctx, body } = await queueOne();
    const brokers = new Map(
      [...ctx.brokers].map(([id, site]) => [id, { ...site, objects: { ...site.objects, put: failing("refused") } }]),
    );
    await expect(deliverOne({ ...ctx, brokers }, body)).rejects.toMatchObject({ code: "LEADER_NOT_AVAILABLE" });
    await expect(deliverOne(ctx, JSON.stringify({ ...JSON.parse(body), f: 2 }))).rejects.toThrow(/format 2/);
  });
});

describe("a refusal names no topic that the caller may not describe", () => {
  async function holderOf(api, ...scopes) {
    const made = { name: "k", scopes: scopes.map(([action, resource]) => ({ action, resource })) };
    return api.withKey((await api.ok("POST", "/v1/keys", made)).key);
  }

  test("when a new name collides with it", async () => {
    const api = host(memoryContext().ctx);
    await api.createTopic({ name: "team_pay.roll" });
    const create = (caller) => caller.send("POST", "/v1/topics", { json: { name: "team.pay_roll" } });
    const refused = await create(await holderOf(api, ["admin", "topic:team.*"]));
    assertProblem(refused, 409, "TOPIC_ALREADY_EXISTS", /team\.pay_roll is taken/);
    expect(refused.text).not.toContain("team_");
    assertProblem(await create(api), 409, "TOPIC_ALREADY_EXISTS", /as team_pay\.roll/);
  });

  test("when another's member reads it", async () => {
    const api = host(memoryContext().ctx);
    for (const name of ["payroll", "orders"]) await api.createTopic({ name });
    const { memberId } = await api.ok("POST", "/v1/groups/g/members", { topics: ["payroll"] });
    const outsider = await holderOf(api, ["consume", "group:g"], ["consume", "topic:orders"]);
    const json = { memberId, offsets: [{ topic: "orders", partition: 0, offset: 0 }] };
    for (const answer of [
      await outsider.send("POST", `/v1/groups/g/members/${memberId}/poll`),
      await outsider.send("DELETE", `/v1/groups/g/members/${memberId}`),
      await outsider.send("PUT", "/v1/groups/g/offsets", { json }),
    ]) {
      assertProblem(answer, 403, "FORBIDDEN", /^This needs the scope consume on every topic of the member$/);
    }
  });
});
