import { inspect } from "node:util";
import { deleteRecords, setBrokerState } from "../../../engine/admin/operations.ts";
import { alterTopic } from "../../../engine/admin/topics.ts";
import { recordsOf } from "../../../engine/leader/fetch.ts";
import { offsetForTime } from "../../../engine/leader/offsets.ts";
import { maintainNow } from "../../../engine/segments/maintenance.ts";
import type { Isolation } from "../../../shared/protocol/stability.ts";
import { isCompacted } from "../../../shared/protocol/topic.ts";
import { readBrokers } from "../../../shared/store/table/brokers.ts";
import { upgradeFormat } from "../../../shared/store/table/cluster-format.ts";
import { describeHead } from "../check/head-rules.ts";
import { type TrueLog, textOf } from "../check/true-log.ts";
import { Violation } from "../check/violation.ts";
import type { Work } from "../kernel/cluster.ts";
import { makeTopic } from "./cluster-faults.ts";
import { IdempotentProducer } from "./idempotent-producer.ts";
import type { Producers } from "./producers.ts";
import { everything, Reader } from "./readers.ts";
import { isFailure, topicName, type World } from "./world.ts";

/** The scrub finds a wipe in one maintenance run, and each replica may need a maintenance run of its own. */
const healingScrubsMax = 8;
const cleaningScrubsMax = 6;
const lookEveryMs = 1_000;

/** Waits until `complaint` has nothing more to say. */
export async function waitOut(world: World, scrubs: number, rule: string, complaint: () => string | undefined) {
  const { cluster } = world;
  const giveUpAt = cluster.now + scrubs * (cluster.tuning.scrubEveryMs + cluster.tuning.sweepEveryMs);
  for (let found = complaint(); found; found = complaint()) {
    if (cluster.now > giveUpAt) throw new Violation(rule, found);
    await cluster.sleep(lookEveryMs);
  }
}

/** A call that must succeed now that the faults are over, though it may first be throttled or meet damage. */
async function insist<T>(
  world: World,
  what: string,
  call: () => Promise<T>,
  isDone = (_answer: Exclude<T, Error>) => true,
) {
  for (let attempts = 1; ; attempts++) {
    const answer = await call();
    if (!isFailure(answer) && isDone(answer as Exclude<T, Error>)) return answer as Exclude<T, Error>;
    const reason = isFailure(answer) ? answer.message : inspect(answer, { depth: 1, breakLength: Infinity });
    if (attempts === 10) throw new Violation("P6", `${what} still fails with no fault left: ${reason}`);
    await world.cluster.sleep(2 ** (attempts - 1) * lookEveryMs);
  }
}

const order = <T>(world: World, what: string, work: Work<T>) => insist(world, what, () => world.ask(work));

/** P6: with no client traffic, every partition comes back to a full ISR with everything committed. */
export async function heal(world: World): Promise<void> {
  world.cluster.trace?.("the faults have stopped");
  for (const { id, state } of await order(world, "listing the brokers", readBrokers)) {
    if (state !== "online") await order(world, "setting a broker online", (ctx) => setBrokerState(ctx, id, "online"));
  }
  // A deletion whose function died half-way is finished by the sweep.
  await waitOut(world, healingScrubsMax, "P6", () => {
    const doomed = world.logs.find(({ id }) => world.cluster.table.items(`grave#${id.topicId}`).length > 0);
    return doomed && `${doomed.name} is still being deleted`;
  });
  // Its operator was told that the topic still existed, so nobody has made it again.
  const remake = () => makeTopic(world).then(() => world.logs.length > 0);
  if (world.logs.length === 0) await insist(world, "making the topic", remake, Boolean);
  await waitUntilHealthy(world);
}

async function waitUntilHealthy(world: World): Promise<void> {
  const { cluster, checker, restraint } = world;
  const needsOperator = () =>
    world.logs.some((log) => !log.head.settings.unclean && !checker.replicas.hasIntactCompleteReplica(log));
  const complaint = () => {
    for (const log of world.logs) {
      const issue = healthIssueOf(world, log);
      if (issue) return `${log.name} ${issue}: ${describeHead(log.head)}`;
    }
    return cluster.queue.messages.length > 0 ? "the queue does not drain" : undefined;
  };
  await waitOut(world, healingScrubsMax, "P6", () => (needsOperator() ? undefined : complaint()));
  if (!needsOperator()) return;
  cluster.count("every complete replica damaged");
  restraint.mayLoseData = true;
  const config = { "unclean.leader.election.enable": true };
  await order(world, "allowing unclean elections", (ctx) => alterTopic(ctx, topicName, { config }));
  await waitOut(world, healingScrubsMax, "P6", complaint);
}

function healthIssueOf(world: World, log: TrueLog): string | undefined {
  const { leader, isr, replicas, hw, logEnd, pending, target, settings } = log.head;
  if (leader === null) return "has no leader";
  if (isr.length < replicas.length) return "is under-replicated";
  if (hw < logEnd) return "has uncommitted records";
  if (pending || target) return "has a change under way";
  if (settings.autoPrefer && leader !== replicas[0]?.broker) return "is not led by its preferred leader";
  const repaired = replicas.find(({ broker, damaged }) => damaged && world.checker.replicas.isIntact(log, broker));
  if (repaired) return `still shows replica ${repaired.broker} as damaged`;
  const wiped = replicas.find(({ broker }) => looksWiped(world, log, broker));
  return wiped && `has not noticed that replica ${wiped.broker} is wiped`;
}

function looksWiped({ cluster, checker }: World, log: TrueLog, broker: number): boolean {
  const first = checker.replicas.keysNeeded(log, broker).find((key) => !key.includes("/manifests/"));
  return first !== undefined && !cluster.objectsOf(broker).has(first);
}

/** Reads each replica that a fault has touched, which has it repaired. */
export async function readDamaged(world: World, isolation: Isolation): Promise<void> {
  for (const log of world.logs) {
    const [only, ...others] = log.head.replicas;
    if (only && others.length === 0 && !world.checker.replicas.isIntact(log, only.broker)) await deleteAll(world, log);
    for (const { broker } of log.head.replicas) {
      if (!world.checker.replicas.isIntact(log, broker)) await readWhole(world, log, { replica: broker, isolation });
    }
  }
  await waitUntilHealthy(world);
}

/** Every replica serves the whole log, and the partition takes new and repeated requests. */
export async function exercise(world: World, producers: Producers): Promise<void> {
  await readDamaged(world, "read_uncommitted");
  for (const log of world.logs) {
    const isAnswered = (outcome?: { kind: string }) => outcome?.kind !== "unknown";
    await insist(world, "a retry", () => producers.retry(producers.requestNear(log), "all"), isAnswered);
    const send = () => producers.send(-1, log, "all");
    await insist(world, "a produce", send, ({ kind }) => kind === "acknowledged");
    if (world.plan.idempotentProducers === 0) continue;
    await order(world, "the upgrade", upgradeFormat);
    const producer = new IdempotentProducer(world, producers, log);
    await insist(world, "an idempotent produce", () => producer.send(2), Boolean);
  }
  await waitUntilHealthy(world);
}

/** With one replica there is nothing to repair from, and only an operator may give its records up. */
function deleteAll(world: World, log: TrueLog) {
  world.restraint.allowDeletion(log, log.head.hw);
  return order(world, "deleting damaged records", (ctx) => deleteRecords(ctx, log.id, log.head.hw));
}

function readWhole(
  world: World,
  log: TrueLog,
  options: Readonly<{ replica?: number; final?: boolean; unfiltered?: boolean; isolation?: Isolation }>,
) {
  const read = () => new Reader(world, log).poll({ ...everything, ...options });
  return insist(world, `reading ${JSON.stringify(options)}`, read, ({ nextOffset }) => nextOffset === log.head.hw);
}

export async function readToEnd(world: World): Promise<void> {
  const { random } = world;
  for (const log of world.logs) {
    const { config } = world.checker.topicOf(log);
    const isMaintained = random.chance(isCompacted(config) ? 0.7 : 0.2);
    if (isMaintained) {
      const maintain = () => world.ask((ctx) => maintainNow(ctx, world.checker.topicOf(log), log.id.partition, 20_000));
      await insist(world, "maintenance", maintain, ({ done }) => done);
    }
    const { version } = log.head;
    const fetched = await readWhole(world, log, { final: true });

    const records = [...recordsOf(fetched)];
    const hasEachKeyOnce = new Set(records.map(({ key }) => textOf(key))).size === records.length;
    if (isMaintained && isCompacted(config) && config["min.compaction.lag.ms"] === 0 && !hasEachKeyOnce) {
      throw new Violation("compaction", `${log.name} has a replaced record after maintenance`);
    }

    const timestamp = random.pick(records)?.timestamp ?? 0;
    // As in Kafka, a look-up by time can find a marker or an aborted record.
    const stored = log.head.stability ? [...recordsOf(await readWhole(world, log, { unfiltered: true }))] : records;
    const expected = stored.find((record) => record.timestamp >= timestamp)?.offset ?? null;
    const found = await order(world, "a look-up by time", (ctx) => offsetForTime(ctx, log.id, timestamp));
    if (found !== expected && version === log.head.version) {
      throw new Violation("time index", `time ${timestamp} is first reached at ${expected}, not at ${found}`);
    }
  }
}

/** Left alone, the cluster collects all its garbage and then writes to no head. */
export async function rest(world: World): Promise<void> {
  const { cluster, checker } = world;
  const { scrubEveryMs, sweepEveryMs } = cluster.tuning;
  let writtenAt = cluster.now;
  // Another workload's topic may have lost every copy, and no operator has seen to it.
  checker.stepObservers.push((log) => {
    if (checker.replicas.hasIntactCompleteReplica(log)) writtenAt = cluster.now;
  });
  await waitOut(world, 3 * cleaningScrubsMax, "idle", () =>
    cluster.now - writtenAt > scrubEveryMs + sweepEveryMs
      ? undefined
      : "an idle, healthy cluster keeps writing to a head",
  );
  await waitOut(world, cleaningScrubsMax, "garbage", world.findGarbage);
}
