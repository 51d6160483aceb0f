import assert from "node:assert/strict";
import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import fc from "fast-check";
import { Api, eventually, range } from "../http/api.ts";
import type { startChildServer } from "../support/server.ts";

type Server = Awaited<ReturnType<typeof startChildServer>>;
type Trouble = { kind: string; broker: number; ms: number };
type Placed = [offset: number, value: string];
type Log = { P: string; sent: Set<string>; acknowledged: Placed[]; seen: Placed[] };

export type ChaosOptions = {
  /** Fixes which broker loses data. */
  seed: number;
  troubles: Iterable<Trouble>;
  /** Between one `acks=all` producer's requests. The other producers go six times slower. */
  pauseMs: number;
  /** The topic's `replica.lag.time.max.ms`. A request may take four times as long. */
  lagMs: number;
  /** Stops the clients of a run that has failed. */
  signal: AbortSignal;
};

const brokers = [1, 2, 3];

/** Each round has every kind of trouble once, in random order. */
export function troubles(seed: number, rounds: number): Trouble[] {
  const kinds = ["down", "down", "slow", "calm", "calm", "wipe", "corrupt", "seal", "kill"];
  const details = fc.record({ broker: fc.constantFrom(...brokers), ms: fc.integer({ min: 50, max: 800 }) });
  const round = fc.tuple(fc.shuffledSubarray(kinds, { minLength: kinds.length }), fc.infiniteStream(details));
  const sampled = fc.sample(round, { seed, numRuns: rounds, unbiased: true });
  return sampled.flatMap(([order, stream]) => order.map((kind) => ({ kind, ...stream.next().value })));
}

function corruptFiles(folder: string, every: number) {
  const paths = readdirSync(folder, { recursive: true }).filter((path) => /active\/|\.log$/.test(path));
  for (const path of paths.filter((_, at) => at % every === 0))
    writeFileSync(join(folder, path), "rot", { flag: "r+" });
}

/** Keeps producers and readers going through the troubles, then checks every replica against what they were told. */
export async function runChaos(server: Server, { seed, troubles, pauseMs, lagMs, signal }: ChaosOptions) {
  /** Only this broker ever loses data. Each acknowledged record has two copies, so none may be lost. */
  const unlucky = 1 + (seed % 3);
  const api = new Api(() => server);
  const { T } = await api.createTopic({ partitions: 2, config: { "replica.lag.time.max.ms": lagMs } });
  const logs = range(2).map((n): Log => ({ P: `${T}/partitions/${n}`, sent: new Set(), acknowledged: [], seen: [] }));
  let troubled = true;

  /** As a client would: the same request again, while the server is away or says that it may be retried. */
  async function persist(method, path, options) {
    for (; ; await sleep(3 * pauseMs)) {
      signal.throwIfAborted();
      const answer = await api.send(method, path, options).catch(() => undefined);
      if (answer?.status < 300) return answer.body;
      if (answer && ![429, 503].includes(answer.status)) throw new Error(`${method} ${path} gave ${answer.text}`);
    }
  }

  async function produce({ P, sent, acknowledged }: Log, acks, producer) {
    for (let request = 0; troubled; request++) {
      const key = `${producer}/${request}`;
      const values = range(1 + (request % 3)).map((at) => `${key}/${at}`);
      for (const value of values) sent.add(value);
      const options = { json: values.map((value) => ({ value })), headers: { "idempotency-key": key } };
      const answer = await persist("POST", `${P}/records?acks=${acks}&timeoutMs=${4 * lagMs}`, options);
      // An election may take back what acks=0 and acks=1 accepted.
      if (acks === "all") acknowledged.push(...values.map((value, at) => [answer.baseOffset + at, value]));
      await sleep(acks === "all" ? pauseMs : 6 * pauseMs);
    }
  }

  async function read({ P, seen }: Log) {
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
    const flows = () => logs.every(({ acknowledged }, at) => acknowledged.length >= goals[at]);
    await eventually(() => assert.equal(flows(), true)).catch(async () => {
      const paths = logs.flatMap(({ P }) => [P, `${P}/events?limit=10`]);
      const states = JSON.stringify(await Promise.all(paths.map((path) => api.get(path).catch(String))));
      throw new Error(`Produces did not recover after the faults: ${states}\n${server.log().slice(-4_000)}`);
    });
  }

  async function makeTrouble() {
    await calm();
    for (const { kind, broker, ms } of troubles) {
      signal.throwIfAborted();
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

  async function check({ P, sent, acknowledged, seen }: Log) {
    // The queue keeps order, so once this has arrived nothing more will.
    sent.add("last");
    await api.reaches(P, { isr: brokers });
    await persist("POST", `${P}/records?acks=0`, { json: { value: "last" }, headers: { "idempotency-key": "last" } });
    const log = await eventually(async () => {
      const records = await api.readAll(P);
      assert.equal(records.at(-1).value, "last");
      return records.map(({ offset, value }) => [offset, value]);
    });
    const values = log.map(([, value]) => value);
    const faults = {
      afterGap: log.filter(([offset], at) => offset !== at),
      doubled: log.length - new Set(values).size,
      invented: values.filter((value) => !sent.has(value)),
      lostOrMoved: acknowledged.filter(([offset, value]) => values[offset] !== value),
      misread: seen.filter(([offset, value], at) => offset !== at || values[at] !== value),
    };
    assert.deepEqual(faults, { afterGap: [], doubled: 0, invented: [], lostOrMoved: [], misread: [] });
    for (const broker of brokers) assert.deepEqual(await eventually(() => api.values(P, `&replica=${broker}`)), values);
    const { leaderEpoch } = await api.reaches(P, { isr: brokers, highWatermark: log.length });
    return { acknowledged: acknowledged.length, read: seen.length, elections: leaderEpoch as number };
  }

  const clients = logs.flatMap((log) => [
    read(log),
    ...["all", "all", "all", 1, 0].map((acks, n) => produce(log, acks, n)),
  ]);
  await Promise.all([makeTrouble(), ...clients]);

  const totals = { acknowledged: 0, read: 0, elections: 0 };
  for (const log of logs) for (const [name, count] of Object.entries(await check(log))) totals[name] += count;
  assert(totals.elections > 0, "the faults reached the protocol");
  // A wipe that meets the last in-sync replica is rightly reported as damage, until another is known to be whole.
  const expected = new RegExp(`Z error damage .*"broker":${unlucky},`);
  const errors = server.log().match(/^.*Z error .*$/gm) ?? [];
  assert.deepEqual(
    errors.filter((line) => !expected.test(line)),
    [],
  );
  return totals;
}
