import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, beforeEach, expect, test } from "vitest";
import { startTestServer } from "../support/server.ts";
import { Api, assertProblem, eventually, range } from "./api.ts";

let server: Awaited<ReturnType<typeof startTestServer>>;
const api = new Api(() => ({ url: server.url }));

beforeEach(async () => {
  server = await startTestServer({ telemetry: { log() {}, metric() {} }, tuning: { sweepEveryMs: 200 } });
});
afterEach(() => server.close());

const fault = (broker, mode, delayMs?) => api.ok("PUT", `/dev/brokers/${broker}/fault`, { mode, delayMs });
const onAllThree = (config = {}) => api.createTopic({ assignment: [[1, 2, 3]], config });
const eventTypes = async (P) => (await api.list(`${P}/events`, "events")).map(({ type }) => type);
const listed = async (health) => (await api.get(`/v1/partitions?health=${health}`)).partitions.length;

function filesOn(broker, pattern) {
  const root = join(server.data, "brokers", String(broker));
  const files = readdirSync(root, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  return files.map((entry) => join(entry.parentPath, entry.name)).filter((path) => pattern.test(path));
}

function corrupt(path) {
  const bytes = readFileSync(path);
  bytes[bytes.length - 1] ^= 0xff;
  writeFileSync(path, bytes);
}

test("the produce that finds its leader down elects another and succeeds", async () => {
  const { P } = await onAllThree();
  await api.append(P, ["before"]);
  await fault(1, "down");
  expect(await api.values(P)).toEqual(["before"]);
  expect(await api.append(P, ["during"])).toMatchObject({ baseOffset: 1, leaderEpoch: 1 });
  expect(await api.get(P)).toMatchObject({ leader: 2, osr: [1] });
  assertProblem(await api.send("GET", `${P}/records?replica=1`), 503, "REPLICA_NOT_AVAILABLE");
  expect(await eventTypes(P)).toContain("election");

  await fault(1, "none");
  await api.reaches(P, { isr: [1, 2, 3], leader: 1 });
  expect(await api.values(P, "&replica=1")).toEqual(["before", "during"]);
});

test("below min.insync.replicas, acks=all is refused and acks=1 is stored unseen", async () => {
  const { P } = await onAllThree();
  await fault(2, "down");
  await fault(3, "down");
  await api.reaches(P, { isr: [1], osr: [2, 3] });
  await eventually(async () => expect(await listed("under-min-isr")).toBe(1));
  const { brokers } = await api.get("/v1/brokers");
  expect(brokers.map(({ state, healthy }) => `${state} ${healthy}`)).toEqual([
    "online true",
    "online false",
    "online false",
  ]);

  const refusal = await api.send("POST", `${P}/records`, { json: { value: "refused" } });
  expect(assertProblem(refusal, 503, "NOT_ENOUGH_REPLICAS").written).toBe("no");
  expect((await api.append(P, ["unseen"], "?acks=1")).baseOffset).toBe(0);
  expect(await api.get(`${P}/records`)).toMatchObject({ records: [], highWatermark: 0 });

  await fault(3, "none");
  await api.reaches(P, { isr: [1, 3], highWatermark: 1 });
  expect(await api.values(P)).toEqual(["unseen"]);
});

test("a slow follower leaves the ISR by lag time, within the request", async () => {
  const { P } = await onAllThree({ "replica.lag.time.max.ms": 1500 });
  await fault(3, "slow", 60_000);
  await api.append(P, [1]);
  expect(await api.get(P)).toMatchObject({ osr: [3], highWatermark: 1 });
});

test("a produce that runs out of time says maybe, and its retry lands once", async () => {
  const { P } = await onAllThree({ "replica.lag.time.max.ms": 600_000 });
  const send = (query) =>
    api.send("POST", `${P}/records${query}`, { json: { value: 1 }, headers: { "idempotency-key": "k" } });
  await fault(3, "slow", 600_000);
  await send("?acks=1");
  expect(assertProblem(await send("?timeoutMs=1500"), 503, "REQUEST_TIMED_OUT").written).toBe("maybe");
  await fault(3, "none");
  expect((await send("")).body).toMatchObject({ baseOffset: 0, duplicate: true });
  expect(await api.values(P)).toEqual([1]);
});

test("when some partitions fail the answer is 207, and a retry writes only what is missing", async () => {
  const { T, P } = await api.createTopic({ assignment: [[1], [2]] });
  const records = [0, 1, 0].map((partition, value) => ({ partition, value }));
  const send = (json, key) => api.send("POST", `${T}/records`, { json, headers: { "idempotency-key": key } });
  await fault(2, "down");
  const partly = await send(records, "k");
  expect([partly.status, partly.body.results]).toEqual([
    207,
    [
      { partition: 0, offset: 0 },
      { partition: 1, error: expect.objectContaining({ code: "LEADER_NOT_AVAILABLE", status: 503, written: "no" }) },
      { partition: 0, offset: 1 },
    ],
  ]);
  const wholly = assertProblem(await send([records[1]], "other"), 503, "LEADER_NOT_AVAILABLE");
  expect(wholly).toMatchObject({ written: "no", results: [{ partition: 1, error: { retriable: true } }] });

  await fault(2, "none");
  expect((await send(records, "k")).body.results.map(({ offset }) => offset)).toEqual([0, 0, 1]);
  expect(await api.values(P)).toEqual([0, 2]);
});

test("an unclean election is asked for, counts its loss, and tells a reader past the truncation", async () => {
  const { P } = await api.createTopic({ assignment: [[1, 2]], config: { "min.insync.replicas": 1 } });
  await api.append(P, ["kept"]);
  await fault(2, "down");
  await api.append(P, ["lost", "lost too"]);
  const { nextOffset, leaderEpoch } = await api.get(`${P}/records`);
  await fault(1, "down");
  await fault(2, "none");
  await api.reaches(P, { leader: null, highWatermark: 3 });
  await eventually(async () => expect(await listed("offline")).toBe(1));
  assertProblem(await api.send("POST", `${P}/records`, { json: { value: 0 } }), 503, "LEADER_NOT_AVAILABLE");
  assertProblem(await api.send("POST", `${P}/maintenance`), 503, "LEADER_NOT_AVAILABLE");

  const elect = (dryRun) => api.ok("POST", `${P}/election`, { type: "unclean", dryRun });
  expect(await elect(true)).toMatchObject({ recordsLost: 2, leader: null, highWatermark: 3 });
  expect(await elect(false)).toMatchObject({ recordsLost: 2, leader: 2, highWatermark: 1 });
  await api.append(P, range(5));
  const answer = await api.send("GET", `${P}/records?offset=${nextOffset}&leaderEpoch=${leaderEpoch}`);
  expect(assertProblem(answer, 409, "LOG_TRUNCATED").divergedAt).toBe(1);
  expect(await api.get(`${P}/offsets?leaderEpoch=${leaderEpoch}`)).toEqual({ offset: 1 });

  await fault(1, "none");
  await api.reaches(P, { isr: [1, 2] });
  expect(await api.values(P, "&replica=1")).toEqual(["kept", ...range(5)]);
});

test.each([
  ["a deleted batch", /active/, rmSync],
  ["a corrupt batch", /active/, corrupt],
  ["a deleted segment", /\.log$/, rmSync],
  ["a corrupt segment", /\.log$/, corrupt],
])("%s on the leader is read elsewhere and repaired", async (name, pattern, damage) => {
  const { P } = await onAllThree();
  for (const value of range(3)) await api.append(P, [value]);
  if (!name.includes("batch")) await api.maintain(P);
  const files = filesOn(1, pattern);
  expect(files.length).toBeGreaterThan(0);
  for (const file of files) damage(file);

  expect(await api.values(P)).toEqual(range(3));
  await eventually(async () => expect(await api.values(P, "&replica=1")).toEqual(range(3)));
  await api.reaches(P, { isr: [1, 2, 3] });
  await eventually(async () => expect((await eventTypes(P)).join()).toMatch(/repair|reset/));
});

test("a wiped leader is rebuilt with no client traffic", async () => {
  const { P } = await onAllThree();
  await api.append(P, range(10));
  await api.maintain(P);
  await api.append(P, [10]);
  await fault(1, "wipe");
  await eventually(() =>
    expect([/\.log$/, /manifests/].map((kind) => filesOn(1, kind).length > 0)).toEqual([true, true]),
  );
  await api.reaches(P, { isr: [1, 2, 3] });
  await eventually(async () => expect(await api.values(P, "&replica=1")).toEqual(range(11)));
});

test("a deleted topic's files are removed in the background", async () => {
  const { name, T, P } = await onAllThree();
  await api.append(P, range(10));
  await api.maintain(P);
  const [{ key }] = (await api.get(`${P}/segments?replica=2`)).segments;
  expect(existsSync(join(server.data, "brokers", "2", key))).toBe(true);
  await api.ok("DELETE", T);
  await eventually(() => expect([1, 2, 3].flatMap((broker) => filesOn(broker, new RegExp(name)))).toEqual([]));
});
