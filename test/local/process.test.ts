import { spawn } from "node:child_process";
import { once } from "node:events";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { Api, assertProblem, eventually, range } from "../http/api.ts";
import { produceTextFile, raceProducers, verifyTextFile } from "../http/scenarios.ts";
import { spawnServer, startChildServer } from "../support/server.ts";

let server: Awaited<ReturnType<typeof startChildServer>>;
const api = new Api(() => server);
beforeAll(async () => {
  server = await startChildServer();
});
afterAll(() => server.close());

const slowDown = (broker) => api.ok("PUT", `/dev/brokers/${broker}/fault`, { mode: "slow", delayMs: 600_000 });

test("a bad flag gets one line and a failing exit code", async () => {
  expect(await spawnServer(["--port", "http"]).exited).toEqual({
    code: 1,
    stdout: "",
    stderr: expect.stringMatching(/^error: .*--port.*\n$/),
  });
});

test("a second process on the folder is refused, and the first carries on", async () => {
  expect(await spawnServer(["--port", "0", "--data", server.data]).exited).toEqual({
    code: 1,
    stdout: "",
    stderr: expect.stringMatching(/^error: .* is in use by another cairnlog server \(process \d+\).*\n$/),
  });
  expect(await raceProducers(server)).toBe(315);
});

test("a change is logged at the default level, with its caller and what it made", async () => {
  const { name } = await api.createTopic();
  const { id } = await api.ok("POST", "/v1/keys", { name: "k", scopes: [{ action: "describe", resource: "*" }] });
  for (const made of [`"topic":"${name}"`, `"keyId":"${id}"`]) {
    await eventually(() => expect(server.log()).toMatch(new RegExp(`Made a change .*"caller":"admin",${made}`)));
  }
});

test("a small heap survives many produces full of headers, and holds exactly those it acknowledged", async () => {
  const small = await startChildServer({ env: { NODE_OPTIONS: "--max-old-space-size=512" } });
  onTestFinished(() => small.close());
  const api = new Api(small);
  const { T, P } = await api.createTopic();
  const body = `[${Array(10).fill(`{"value":1,"headers":{${Array(55_000).fill('"a":""')}}}`)}]`;
  const answers = await Promise.all(range(8).map(() => api.send("POST", `${T}/records`, { body })));
  const refused = answers.filter(({ status }) => status !== 200);
  for (const answer of refused) expect(assertProblem(answer, 429, "THROTTLED").written).toBe("no");
  expect(refused.length).toBeLessThan(8);
  expect((await api.get(P)).logEndOffset).toBe(10 * (8 - refused.length));
});

test("after kill -9, each replica has every line of a real text file at its acknowledged offset", async () => {
  const receipts = await produceTextFile(server);
  await server.restart();
  expect(await verifyTextFile(server, receipts)).toBe(30_000);
});

test("after kill -9, queued requests arrive in order, and unreplicated records commit, with no new traffic", async () => {
  const queued = await api.createTopic({ assignment: [[2, 3]], replicationFactor: 2 });
  const lagging = await api.createTopic({ assignment: [[1, 2, 3]] });
  await Promise.all([2, 3].map(slowDown));
  await api.append(lagging.P, ["one"], "?acks=1");
  for (const value of range(25)) await api.append(queued.P, [value], "?acks=0");
  expect([(await api.get(queued.P)).logEndOffset, (await api.get(lagging.P)).highWatermark]).toEqual([0, 0]);

  await server.restart();
  await api.reaches(lagging.P, { highWatermark: 1 });
  await api.reaches(queued.P, { highWatermark: 25 });
  expect(await api.values(queued.P)).toEqual(range(25));
});

test("SIGTERM ends it cleanly, even during a long poll", async () => {
  const { P } = await api.createTopic();
  const poll = api.send("GET", `${P}/records?waitMs=20000`).catch(() => {});
  await api.get(P);
  expect(await server.kill("SIGTERM")).toMatchObject({ code: 0, stdout: expect.stringContaining(server.url) });
  await poll;
  expect(server.log()).not.toMatch(/Z error /);
});

test.skipIf(process.platform === "win32")("kill -9 of npm start ends the server too", async () => {
  await server.kill();
  const npm = spawn("npm", ["start", "--ignore-scripts", "--", "--port", "0", "--data", server.data], {
    detached: true,
    stdio: ["ignore", "pipe", "inherit"],
  });
  let ended = false;
  onTestFinished(() => void (ended || process.kill(-npm.pid, "SIGKILL")));
  npm.stdout.on("data", (text) => text.includes("is ready at http://") && npm.kill("SIGKILL"));
  // The server holds the pipe open for as long as it lives.
  const [, signal] = await once(npm, "close");
  ended = true;
  expect(signal).toBe("SIGKILL");
});
