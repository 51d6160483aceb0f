import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { Api, eventually, range } from "../http/api.ts";
import { startChildServer } from "../support/server.ts";

// The seed fixes the faults and their order. Timing is real, so unlike the simulator a run does not replay exactly.
const seed = Number(process.env.CHAOS_SEED ?? 1);
const rounds = Number(process.env.CHAOS_ROUNDS ?? 2);

const brokers = [1, 2, 3];
/** Only this broker ever loses data. Each acknowledged record has two copies, so none may be lost. */
const unlucky = 1 + (seed % 3);

/** Each round has every kind of trouble once, in random order. */
function troubles() {
  const kinds = ["down", "down", "slow", "calm", "calm", "wipe", "corrupt", "seal", "kill"];
  const details = fc.record({ broker: fc.constantFrom(...brokers), ms: fc.integer({ min: 50, max: 800 }) });
  const round = fc.tuple(fc.shuffledSubarray(kinds, { minLength: kinds.length }), fc.infiniteStream(details));
  const sampled = fc.sample(round, { seed, numRuns: rounds, unbiased: true });
  return sampled.flatMap(([order, stream]) => order.map((kind) => ({ kind, ...stream.next().value })));
}

function corruptFiles(folder, every) {
  const paths = readdirSync(folder, { recursive: true }).filter((path) => /active\/|\.log$/.test(path));
  for (const path of paths.filter((_, at) => at % every === 0))
    writeFileSync(join(folder, path), "rot", { flag: "r+" });
}

test(`nothing acknowledged is lost, moved or doubled (CHAOS_SEED=${seed})`, { timeout: 120_000 * rounds }, async () => {
  const server = await startChildServer();
  let abandoned = false;
  onTestFinished(() => {
    abandoned = true;
    return server.close();
  });
  const api = new Api(() => server);
  const { T } = await api.createTopic({ partitions: 2, config: { "replica.lag.time.max.ms": 500 } });
  const logs = range(2).map((n) => ({ P: `${T}/partitions/${n}`, sent: new Set(), acknowledged: [], seen: [] }));
  let troubled = true;

  /** As a client would: the same request again, while the server is away or says that it may be retried. */
  async function persist(method, path, options) {
    while (!abandoned) {
      const answer = await api.send(method, path, options).catch(() => undefined);
      if (answer?.status < 300) return answer.body;
      if (answer && ![429, 503].includes(answer.status)) throw new Error(`${method} ${path} gave ${answer.text}`);
      await sleep(30);
    }
    throw new Error("The test has ended");
  }

  async function produce({ P, sent, acknowledged }, acks, producer) {
    for (let request = 0; troubled; request++) {
      const key = `${producer}/${request}`;
      const values = range(1 + (request % 3)).map((at) => `${key}/${at}`);
      for (const value of values) sent.add(value);
      const options = { json: values.map((value) => ({ value })), headers: { "idempotency-key": key } };
      const answer = await persist("POST", `${P}/records?acks=${acks}&timeoutMs=2000`, options);
      // An election may take back what acks=0 and acks=1 accepted.
      if (acks === "all") acknowledged.push(...values.map((value, at) => [answer.baseOffset + at, value]));
      await sleep(acks === "all" ? 10 : 60);
    }
  }

  async function read({ P, seen }) {
    for (let position = "offset=0"; troubled; ) {
      const page = await persist("GET", `${P}/records?${position}&waitMs=200&maxRecords=40`);
      seen.push(...page.records.map(({ offset, value }) => [offset, value]));
      position = `offset=${page.nextOffset}&leaderEpoch=${page.leaderEpoch}`;
    }
  }

  const setFault = (broker, fault) => api.ok("PUT", `/dev/brokers/${broker}/fault`, fault);
  /** Ends the faults and waits for traffic, so that the next ones meet requests under way on any machine. */
  async function calm() {
    for (const broker of brokers) await setFault(broker, { mode: "none" });
    const goals = logs.map(({ acknowledged }) => acknowledged.length + 20);
    await eventually(() => expect(logs.every(({ acknowledged }, at) => acknowledged.length >= goals[at])).toBe(true));
  }

  async function makeTrouble() {
    await calm();
    for (const { kind, broker, ms } of troubles()) {
      if (kind === "kill") await server.restart();
      else if (kind === "calm") await calm();
      else if (kind === "seal") void api.send("POST", `${logs[broker % 2].P}/maintenance`).catch(() => {});
      else if (kind === "wipe") await setFault(unlucky, { mode: kind });
      else if (kind === "corrupt") await eventually(() => corruptFiles(join(server.data, "brokers", `${unlucky}`), 20));
      else await setFault(broker, kind === "slow" ? { mode: kind, delayMs: ms } : { mode: kind });
      await sleep(ms);
    }
    await calm();
    troubled = false;
  }

  const clients = logs.flatMap((log) => [
    read(log),
    ...["all", "all", "all", 1, 0].map((acks, n) => produce(log, acks, n)),
  ]);
  await Promise.all([makeTrouble(), ...clients]);

  let epochs = 0;
  for (const { P, sent, acknowledged, seen } of logs) {
    // The queue keeps order, so once this has arrived nothing more will.
    sent.add("last");
    await api.reaches(P, { isr: brokers });
    await persist("POST", `${P}/records?acks=0`, { json: { value: "last" }, headers: { "idempotency-key": "last" } });
    const log = await eventually(async () => {
      const records = await api.readAll(P);
      expect(records.at(-1).value).toBe("last");
      return records.map(({ offset, value }) => [offset, value]);
    });
    const values = log.map(([, value]) => value);
    expect(
      log.map(([offset]) => offset),
      "gapless",
    ).toEqual(range(log.length));
    expect(new Set(values).size, "nothing doubled").toBe(log.length);
    expect(
      values.filter((value) => !sent.has(value)),
      "nothing invented",
    ).toEqual([]);
    expect(
      acknowledged.map(([offset]) => log[offset]),
      "nothing lost or moved",
    ).toEqual(acknowledged);
    expect(seen, "nothing read was taken back").toEqual(log.slice(0, seen.length));
    for (const broker of brokers) expect(await eventually(() => api.values(P, `&replica=${broker}`))).toEqual(values);
    const { leaderEpoch } = await api.reaches(P, { isr: brokers, highWatermark: log.length });
    epochs += leaderEpoch;
    if (process.env.CHAOS_SEED) console.info({ acknowledged: acknowledged.length, read: seen.length, leaderEpoch });
  }
  expect(epochs, "the faults reached the protocol").toBeGreaterThan(0);
  expect(server.log()).not.toMatch(/Z error /);
});
