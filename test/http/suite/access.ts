import { expect, test } from "vitest";
import { type Api, assertProblem, eventually, uniqueName } from "../api.ts";

const publicPaths = ["/v1/health", "/v1/openapi.json"];

export function accessTests(api: Api) {
  const scopesOf = (pairs: string[]) =>
    pairs.map((pair) => pair.split(" ")).map(([action, resource]) => ({ action, resource }));
  const askKey = (from: Api, pairs: string[], fields = {}) =>
    from.send("POST", "/v1/keys", { json: { name: "test", scopes: scopesOf(pairs), ...fields } });
  const makeKey = async (pairs: string[], fields = {}) => {
    const { status, body } = await askKey(api, pairs, fields);
    expect(status).toBe(201);
    return { ...body, api: api.withKey(body.key) };
  };

  /** Every operation in the OpenAPI document, with its path filled in. */
  async function operations(topic: string) {
    const { paths } = await api.ok("GET", "/v1/openapi.json", undefined, { key: null });
    return Object.entries(paths).flatMap(([template, methods]) =>
      Object.entries(methods).map(([method, { operationId, security }]) => {
        const path = template
          .replace("{topic}", topic)
          .replace("{partition}", "0")
          .replace(/\{\w+\}/g, "1");
        return { method: method.toUpperCase(), template, path, operationId, security };
      }),
    );
  }

  test("every documented route but two refuses a missing, wrong or forged key", async () => {
    const all = await operations("t");
    expect(all.filter(({ security }) => security.length === 0).map(({ path }) => path)).toEqual(publicPaths);
    expect(all.length).toBeGreaterThan(24);
    const { key } = await makeKey(["admin *"]);
    const forged = key.slice(0, -1) + (key.endsWith("a") ? "b" : "a");
    for (const { method, path } of all.filter(({ path }) => !publicPaths.includes(path))) {
      const wrong = [null, "wrong", forged].map((key) => api.send(method, path, { key }));
      for (const answer of await Promise.all(wrong)) assertProblem(answer, 401, "UNAUTHENTICATED");
    }
    expect(await api.ok("GET", "/v1/health", undefined, { key: null })).toEqual({ status: "ok" });
  });

  test("each action opens exactly its own routes on its own topics", async () => {
    const [mine, other] = [await api.createTopic(), await api.createTopic()];
    async function opened(holder: Api, topic: string) {
      const names = [];
      for (const { method, template, path, operationId } of await operations(topic)) {
        if (!/\{topic\}|brokers|keys/.test(template) || operationId === "createKey") continue;
        if ((await holder.send(method, path)).status !== 403) names.push(operationId);
      }
      return names.toSorted();
    }
    const describing = ["findOffset", "getPartition", "getTopic", "listEvents", "listSegments"];
    const extras = {
      describe: [],
      consume: ["fetchRecords", "searchByKey"],
      produce: ["produceRaw", "produceToPartition", "produceToTopic"],
    };
    for (const [action, extra] of Object.entries(extras)) {
      const holder = (await makeKey([`${action} topic:${mine.name}`, `${action} group:${other.name}`])).api;
      expect(await opened(holder, mine.name)).toEqual([...describing, ...extra].toSorted());
      expect(await opened(holder, other.name)).toEqual([]);
      expect(await opened(holder, `${mine.name}x`)).toEqual([]);
    }
  });

  test("a caller is told its own scopes and expiry", async () => {
    const expiresAt = Date.UTC(2100, 0);
    const { id, scopes, api: holder } = await makeKey(["produce topic:orders*"], { expiresAt });
    expect(await holder.get("/v1/caller")).toEqual({ id, scopes, expiresAt, inUrl: false });
    expect(await api.get("/v1/caller")).toMatchObject({ scopes: scopesOf(["admin *"]), expiresAt: null });
  });

  test("Basic carries the key as its password, and a scheme's case does not matter", async () => {
    const status = async (authorization) =>
      (await api.send("GET", "/v1/brokers", { key: null, headers: { authorization } })).status;
    expect(await status(`Basic ${btoa(`anyone:${api.target.key}`)}`)).toBe(200);
    expect(await status(`bearer ${api.target.key}`)).toBe(200);
    for (const empty of ["Bearer", `Basic ${btoa(":")}`, `Basic ${btoa(`${api.target.key}:`)}`])
      expect(await status(empty)).toBe(401);
  });

  test("an admin of a prefix manages and sees only what is under it", async () => {
    const team = uniqueName("team");
    const outsider = await makeKey(["produce topic:elsewhere"]);
    await api.createTopic({ name: `${team}z` });
    const lead = await makeKey([`admin topic:${team}.*`]);
    for (const name of ["a", "b"]) await lead.api.createTopic({ name: `${team}.${name}` });
    assertProblem(await lead.api.send("POST", "/v1/topics", { json: { name: team } }), 403, "FORBIDDEN");
    const first = await lead.api.get("/v1/topics?limit=1");
    const second = await lead.api.get(`/v1/topics?limit=1&cursor=${first.nextCursor}`);
    expect([...first.topics, ...second.topics].map(({ name }) => name)).toEqual([`${team}.a`, `${team}.b`]);
    // A cursor spells out where the list goes on, so none may point at what is hidden.
    expect(second.nextCursor).toBeUndefined();
    expect((await lead.api.get("/v1/partitions?limit=2")).nextCursor).toBeUndefined();
    expect((await lead.api.list("/v1/partitions?limit=1", "partitions")).map(({ topic }) => topic)).toEqual([
      `${team}.a`,
      `${team}.b`,
    ]);

    for (const wider of ["describe *", `produce topic:${team}*`, `consume group:${team}.a`]) {
      assertProblem(await askKey(lead.api, [`produce topic:${team}.a`, wider]), 403, "FORBIDDEN");
    }
    const child = (await askKey(lead.api, [`produce topic:${team}.a*`])).body;
    assertProblem(await askKey(api.withKey(child.key), [`produce topic:${team}.a`]), 403, "FORBIDDEN");
    const listed = await lead.api.list("/v1/keys?limit=1", "keys");
    expect(listed.map(({ id }) => id).toSorted()).toEqual([lead.id, child.id].toSorted());
    const { key: _shownOnce, ...described } = child;
    expect(listed).toContainEqual({ ...described, createdBy: lead.id });
    assertProblem(await lead.api.send("DELETE", `/v1/keys/${outsider.id}`), 404, "NOT_FOUND");
  });

  test("a key makes none that outlasts it", async () => {
    const expiresAt = Date.now() + 3_600_000;
    const parent = await makeKey(["admin *"], { expiresAt: new Date(expiresAt).toISOString() });
    assertProblem(await askKey(parent.api, ["admin *"], { expiresAt: expiresAt + 1 }), 403, "FORBIDDEN", /expiresAt/);
    expect((await askKey(parent.api, ["admin *"], { expiresAt: null })).body.expiresAt).toBe(expiresAt);
    assertProblem(await askKey(api, ["admin *"], { expiresAt: 1 }), 400, "INVALID_REQUEST", /past/);
    assertProblem(await askKey(api, ["admin topic:a*b"]), 400, "INVALID_REQUEST", /scopes\[0\]\.resource/);
  });

  test("a deleted key stops working", async () => {
    const made = await makeKey(["describe *"]);
    await made.api.get("/v1/brokers");
    expect((await api.send("DELETE", `/v1/keys/${made.id}`)).status).toBe(204);
    await eventually(async () => assertProblem(await made.api.send("GET", "/v1/brokers"), 401, "UNAUTHENTICATED"));
  });

  test("only an inUrl key works in a URL, only on the raw route, and only to produce", async () => {
    const { name, T, P } = await api.createTopic();
    const scope = [`produce topic:${name}`];
    const [hook, plain] = [await makeKey(scope, { inUrl: true }), await makeKey(scope)];
    const post = (path, token) =>
      api.send("POST", `${path}?token=${encodeURIComponent(token)}`, { body: Buffer.from("1"), key: null });
    expect((await post(`${T}/raw`, hook.key)).body).toEqual({ partition: 0, offset: 0 });
    for (const [path, token] of [
      [`${T}/raw`, plain.key],
      [`${T}/raw`, api.target.key],
      [`${T}/raw`, ""],
      [`${T}/records`, hook.key],
    ]) {
      expect(assertProblem(await post(path, token), 401, "UNAUTHENTICATED").written).toBe("no");
    }
    assertProblem(await post("/v1/topics/other/raw", hook.key), 403, "FORBIDDEN");
    assertProblem(await hook.api.send("GET", T), 403, "FORBIDDEN");
    assertProblem(await askKey(api, [`consume topic:${name}`], { inUrl: true }), 400, "INVALID_REQUEST", /inUrl/);
    expect(JSON.stringify(await api.readAll(P))).not.toContain(hook.key);
  });
}
