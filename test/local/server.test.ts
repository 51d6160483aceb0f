import { once } from "node:events";
import { existsSync, readdirSync, writeFileSync } from "node:fs";
import { request } from "node:http";
import { connect } from "node:net";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { describe, expect, onTestFinished, test } from "vitest";
import { startEmulators, startStub } from "../adapters/emulators.ts";
import { Api, assertProblem, eventually } from "../http/api.ts";
import { removeFolder, scratchFolder } from "../support/scratch.ts";
import { startTestServer } from "../support/server.ts";

async function serve(options = {}) {
  const server = await startTestServer(options);
  onTestFinished(() => server.close());
  return { ...server, api: new Api({ url: server.url, key: options.adminKey }) };
}

function folder() {
  const data = scratchFolder();
  onTestFinished(() => removeFolder(data));
  return data;
}

const refusal = (reason) => ({ name: "StartupError", message: expect.stringMatching(reason) });
const faultPath = (broker) => `/dev/brokers/${broker}/fault`;

test("a topic named head is not taken for a partition's head", async () => {
  const errors = [];
  const log = (level, message) => level === "error" && errors.push(message);
  const { api } = await serve({ telemetry: { log, metric() {} } });
  const { P } = await api.createTopic({ name: "head" });
  await api.append(P, [1], "?acks=1");
  expect((await api.get(`${P}/records?waitMs=20000`)).records).toHaveLength(1);
  expect(errors).toEqual([]);
});

test("a client that closes its sending side gets its answer, unless it cut its body short", async () => {
  const { url, api } = await serve();
  const { P } = await api.createTopic();
  const head = `POST ${P}/records HTTP/1.1\r\nHost: localhost\r\nContent-Length: 12\r\n\r\n`;
  const send = (body) => text(connect(Number(new URL(url).port), "127.0.0.1").end(head + body));
  expect(await send('{"value":1}')).toMatch(/^HTTP\/1.1 400 /);
  expect(await send('{"value":22}')).toMatch(/^HTTP\/1.1 200 .*"baseOffset":0/s);
  expect(await api.values(P)).toEqual([22]);
});

describe("access", () => {
  /** `fetch` would not send another `Host`. */
  async function statuses(url, headers) {
    const calls = [
      ["GET", "/v1/topics"],
      ["GET", "/dev/faults"],
      ["PUT", faultPath(1), '{"mode": "none"}'],
    ];
    const answers = calls.map(([method, path, body]) =>
      once(request(url + path, { method, headers }).end(body), "response"),
    );
    return [...new Set((await Promise.all(answers)).map(([answer]) => answer.resume().statusCode))];
  }

  test("without a key, only its own Host and Origin get in", async () => {
    const { url } = await serve({ corsOrigins: ["http://localhost:3000"] });
    const own = [{}, { origin: url }, { host: `localhost:${new URL(url).port}` }, { origin: "http://localhost:3000" }];
    for (const headers of own) expect(await statuses(url, headers)).toEqual([200]);
    const foreign = [
      { host: "other.example" },
      { origin: "https://other.example" },
      { origin: "null" },
      { origin: "http://localhost:1" },
    ];
    for (const headers of foreign) expect(await statuses(url, headers)).toEqual([403]);
  });

  test("with an admin key, it is needed as Bearer or Basic, from any Host", async () => {
    const { url, api } = await serve({ adminKey: "open:sesame" });
    for (const authorization of ["Bearer open:sesame", `Basic ${btoa("anyone:open:sesame")}`]) {
      expect(await statuses(url, { authorization, host: "other.example" })).toEqual([200]);
    }
    for (const headers of [{}, { authorization: "Bearer open" }, { authorization: `Basic ${btoa("open:sesame")}` }]) {
      expect(await statuses(url, headers)).toEqual([401]);
    }
    expect((await api.send("GET", "/v1/health", { key: null })).status).toBe(200);
    const { key } = await api.ok("POST", "/v1/keys", { name: "n", scopes: [{ action: "admin", resource: "topic:*" }] });
    assertProblem(await api.send("PUT", faultPath(1), { key, json: { mode: "wipe" } }), 403, "FORBIDDEN");
  });

  test("without a key it will not listen beyond loopback", async () => {
    const data = join(folder(), "data");
    await expect(serve({ host: "0.0.0.0", data })).rejects.toMatchObject(refusal(/not loopback.*CAIRNLOG_ADMIN_KEY/));
    expect(existsSync(data)).toBe(false);
  });
});

describe("starting", () => {
  test("a busy port is named, and the folder is let go", async () => {
    const other = await startStub(() => {});
    onTestFinished(() => other.close());
    const [data, port] = [folder(), Number(new URL(other.url).port)];
    await expect(serve({ data, port })).rejects.toMatchObject(refusal(`port ${port} is in use`));
    expect((await (await serve({ data })).api.get("/v1/topics")).topics).toEqual([]);
  });

  test("a data folder that is a file is named", async () => {
    const data = join(folder(), "file");
    writeFileSync(data, "");
    await expect(serve({ data })).rejects.toMatchObject(refusal(`cannot keep data in ${data}`));
  });

  test("one folder serves one server, even within a process", async () => {
    const { data, api } = await serve();
    await expect(serve({ data })).rejects.toMatchObject(refusal("in use by another"));
    await expect(serve({ data })).rejects.toMatchObject(refusal("in use by another"));
    await api.createTopic();
  });

  test("a change that the last server never acted on is caught up, without the sweep", async () => {
    const options = { data: folder(), tuning: { sweepEveryMs: 3_600_000, scrubEveryMs: 3_600_000 } };
    const first = await serve(options);
    const { P } = await first.api.createTopic({
      assignment: [[1, 2, 3]],
      config: { "replica.lag.time.max.ms": 600_000 },
    });
    await first.api.ok("PUT", faultPath(3), { mode: "slow", delayMs: 600_000 });
    await first.api.append(P, ["one"], "?acks=1");
    expect((await first.api.get(P)).highWatermark).toBe(0);
    await first.close();
    await (await serve(options)).api.reaches(P, { highWatermark: 1 });
  });

  test("brokers may be added, but not dropped while they hold a replica", async () => {
    const data = folder();
    const first = await serve({ data, brokers: 5 });
    const { P, name } = await first.api.createTopic({ assignment: [[1, 4]], replicationFactor: 2 });
    await first.api.append(P, ["kept"]);
    await first.close();
    const reason = `--brokers 3 is too few: broker 4 holds a replica of partition 0 of ${name}`;
    await expect(serve({ data })).rejects.toMatchObject(refusal(reason));
    for (const brokers of [4, 6]) {
      const { api, close } = await serve({ data, brokers });
      expect([(await api.get("/v1/brokers")).brokers.length, await api.values(P)]).toEqual([brokers, ["kept"]]);
      await close();
    }
  });
});

describe("the fault route", () => {
  test("refuses what it cannot do", async () => {
    const { api } = await serve();
    const put = (broker, json) => api.send("PUT", faultPath(broker), { json });
    assertProblem(await put(4, { mode: "down" }), 404, "UNKNOWN_BROKER", /the brokers are 1, 2, 3/);
    assertProblem(await put(1, { mode: "off" }), 400, "INVALID_REQUEST", /mode/);
    assertProblem(await put(1, { mode: "slow" }), 400, "INVALID_REQUEST", /delayMs/);
    assertProblem(await put(1, { mode: "slow", delayMs: -1 }), 400, "INVALID_REQUEST", /delayMs/);
    await put(2, { mode: "slow", delayMs: 5 });
    expect((await api.get("/dev/faults")).faults).toEqual([
      { broker: 1, mode: "none", delayMs: 0 },
      { broker: 2, mode: "slow", delayMs: 5 },
      { broker: 3, mode: "none", delayMs: 0 },
    ]);
  });

  test("a wipe deletes one broker's files, and the sweep alone restores them", async () => {
    const { api, data } = await serve({ tuning: { scrubEveryMs: 1_000 } });
    const { P } = await api.createTopic({ assignment: [[1, 2, 3]] });
    await api.append(P, ["a"]);
    const holdsRecords = () =>
      readdirSync(join(data, "brokers/2"), { recursive: true }).some((path) => /active.|\.log$/.test(path));
    expect(holdsRecords()).toBe(true);
    await api.ok("PUT", faultPath(2), { mode: "wipe" });
    await eventually(async () => expect((await api.get(`${P}/events`)).events).not.toEqual([]));
    await eventually(() => expect(holdsRecords()).toBe(true));
    expect(await eventually(() => api.values(P, "&replica=2"))).toEqual(["a"]);
  });
});

describe("--endpoint", () => {
  test("creates the table and the bucket, and keeps the log there", async () => {
    const emulators = await startEmulators();
    onTestFinished(() => emulators.close());
    const first = await serve({ endpoint: emulators.url });
    const { P } = await first.api.createTopic();
    await first.api.append(P, ["all"]);
    await first.api.append(P, ["one"], "?acks=1");
    await first.api.append(P, ["zero"], "?acks=0");
    await first.api.reaches(P, { highWatermark: 3 });
    await first.api.maintain(P);
    expect(readdirSync(first.data).sort()).toEqual(["endpoint-queue", "lock"]);
    await first.close();

    const { api } = await serve({ endpoint: emulators.url });
    await api.ok("PUT", faultPath((await api.get(P)).leader), { mode: "wipe" });
    expect(await api.values(P)).toEqual(["all", "one", "zero"]);
  });

  test("an endpoint that is not there is named", async () => {
    const gone = await startStub(() => {});
    await gone.close();
    await expect(serve({ endpoint: gone.url })).rejects.toMatchObject(
      refusal(`--endpoint ${gone.url}: .*ECONNREFUSED`),
    );
  });
});
