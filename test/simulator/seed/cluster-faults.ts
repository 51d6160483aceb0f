import { deleteRecords, reassign, requestElection, setBrokerState } from "../../../engine/admin/operations.ts";
import { alterTopic, createTopic, deleteTopic } from "../../../engine/admin/topics.ts";
import { runTask } from "../../../engine/controller/tasks.ts";
import { collectPacksIfDue } from "../../../engine/segments/collect-packs.ts";
import { maintainNow } from "../../../engine/segments/maintenance.ts";
import { replicaOn } from "../../../shared/protocol/head.ts";
import { lastStableOffset } from "../../../shared/protocol/stability.ts";
import { upgradeFormat } from "../../../shared/store/table/cluster-format.ts";
import { Deadline } from "../../../shared/waiting.ts";
import type { TrueLog } from "../check/true-log.ts";
import type { Call, Fate } from "../kernel/call.ts";
import type { Invocation } from "../kernel/invocation.ts";
import type { Plan } from "./plan.ts";
import type { Producers } from "./producers.ts";
import { everything, Reader } from "./readers.ts";
import { topicName, type World } from "./world.ts";

type ClusterFault = (log: TrueLog, victim?: Invocation) => Promise<unknown>;

/** What happens beside the steady traffic: brokers fail, operators act, and time passes. */
export function clusterFaultsOf(world: World, producers: Producers): Record<keyof Plan["clusterFaults"], ClusterFault> {
  const { cluster, random, plan } = world;
  const brokers = [...cluster.stores.keys()];
  const anyReplica = (log: TrueLog) => random.pick(log.head.replicas).broker;
  let strangers = plan.producers;
  const produce = (log: TrueLog, acks = producers.pickAcks() || 1) => producers.send(strangers++, log, acks);
  const runMaintenanceTask = (log: TrueLog) => world.ask((ctx) => runTask(ctx, { kind: "visit", partition: log.id }));
  const maintain = (log: TrueLog) =>
    world.ask((ctx) => maintainNow(ctx, world.checker.topicOf(log), log.id.partition, 5_000));
  const electUnclean = ({ id }: TrueLog) => world.ask((ctx) => requestElection(ctx, id, { type: "unclean" }));
  const readFrom = (log: TrueLog, replica: number) =>
    new Reader(world, log).poll({ ...everything, replica: random.chance(0.7) ? replica : undefined });

  /** The brokers' calls meet `fate` during `work`, and perhaps for a while after. */
  async function afflict(
    afflicted: readonly unknown[],
    fate: () => Fate,
    work: () => Promise<unknown>,
    lingerMs = random.pick([0, random.spread(50, 5_000)]),
  ): Promise<void> {
    const rule = (call: Call) => (world.hasFaults && afflicted.includes(call.broker) ? fate() : undefined);
    cluster.rules.add(rule);
    await work();
    cluster.scheduler.after(lingerMs, () => cluster.rules.delete(rule));
  }

  function takeDown(afflicted: readonly unknown[], work: () => Promise<unknown>, lingerMs?: number): Promise<void> {
    const kind = random.weighted({ refuses: 6, errs: 2, hangs: 1 });
    cluster.trace?.(`fault: broker ${afflicted} ${kind}`);
    cluster.count("broker down");
    const failure = kind === "refuses" ? "refused" : "unknown";
    return afflict(afflicted, () => (kind === "hangs" ? { kind: "hang" } : { kind: "fail", failure }), work, lingerMs);
  }

  function lull(durationMs: number): Promise<void> {
    world.lullUntil = Math.max(world.lullUntil, cluster.now + durationMs);
    return cluster.sleep(durationMs);
  }

  return {
    async produce(log) {
      for (let count = random.between(1, plan.tuning.spillAtEntries); count > 0; count--) await produce(log);
    },
    retry: (log, victim) => producers.retry(producers.requestNear(log, victim), random.pick([1, "all"])),

    async failOver(log) {
      // A batch that only the leader holds gives the election something to cut.
      if (random.chance(0.5)) await produce(log, 1);
      await takeDown([log.head.leader], () => produce(log));
    },
    outage: (log) => takeDown([anyReplica(log)], () => produce(log, "all")),
    slowBroker(log) {
      const delayMsMax = 2 * plan.config["replica.lag.time.max.ms"];
      cluster.count("broker slow");
      const slowly = (): Fate => ({ kind: "delay", until: cluster.sleep(random.spread(50, delayMsMax)) });
      return afflict([anyReplica(log)], slowly, () => produce(log));
    },
    async loseFollowers(log) {
      const { leader } = log.head;
      const followers = brokers.filter((broker) => broker !== leader);
      await takeDown(followers, async () => {
        await produce(log, "all");
        if (random.chance(0.3)) await maintain(log);
      });
      if (random.chance(0.6)) await takeDown([leader], () => produce(log));
    },

    /** A replica that has missed a round of maintenance is half-way through copying it when the others fail. */
    async interruptCatchUp(log) {
      const straggler = anyReplica(log);
      const manifest = () => replicaOn(log.head, straggler)?.manifest;
      await takeDown([straggler], async () => {
        for (let count = random.between(2, 6); count > 0; count--) await produce(log, "all");
        await maintain(log);
      });
      const before = manifest();
      world.act(cluster.sleep(100).then(() => world.ask((ctx) => runTask(ctx, { kind: "sweep" }))));
      for (let looks = 0; looks < 300 && manifest() === before; looks++) await cluster.sleep(plan.latencyMsMax);
      const others = brokers.filter((broker) => broker !== straggler);
      await takeDown(others, () => (plan.mayLoseData ? electUnclean(log) : produce(log)));
    },

    /** A replica has a transaction's first records, misses what follows them, and is elected once that has ended. */
    async cutMarker(log) {
      const waitUntil = async (isOver: () => boolean) => {
        for (let looks = 0; looks < 200 && !isOver(); looks++) await cluster.sleep(plan.latencyMsMax);
      };
      await waitUntil(() => lastStableOffset(log.head) < log.head.hw);
      const [straggler, openAt] = [anyReplica(log), lastStableOffset(log.head)];
      await takeDown(
        [straggler],
        async () => {
          await produce(log, "all");
          await waitUntil(() => lastStableOffset(log.head) > openAt);
          await cluster.sleep(random.spread(1, 2_000));
        },
        0,
      );
      await takeDown(
        brokers.filter((broker) => broker !== straggler),
        () => electUnclean(log),
      );
    },

    async wipe(log) {
      const broker = anyReplica(log);
      cluster.count("broker wiped");
      cluster.wipe(broker);
      if (random.chance(0.7)) await readFrom(log, broker);
    },
    async damage(log) {
      const broker = anyReplica(log);
      const { replicas } = world.checker;
      const key = random.pick([...replicas.keysNeeded(log, broker), ...replicas.stateKeys(log, broker).slice(1)]);
      const bytes = key === undefined ? undefined : cluster.objectsOf(broker).get(key);
      if (key === undefined || !bytes) return;
      cluster.count("object damaged");
      if (random.chance(0.4)) cluster.destroy(broker, key);
      else cluster.corrupt(broker, key, random.below(bytes.length));
      if (random.chance(0.7)) await readFrom(log, broker);
    },

    maintain,
    async collect(log) {
      if (random.chance(0.5)) await maintain(log);
      await lull(plan.tuning.collectAfterMs);
      await runMaintenanceTask(log);
      await world.ask((ctx) => collectPacksIfDue(ctx, new Deadline(ctx.clock, 5_000)));
    },
    lull: () => lull(random.pick([plan.tuning.sweepEveryMs, plan.tuning.idempotenceWindowMs])),

    async drain(log) {
      const broker = anyReplica(log);
      await world.ask((ctx) => setBrokerState(ctx, broker, "offline"));
      await cluster.sleep(random.spread(100, 5_000));
      await world.ask((ctx) => setBrokerState(ctx, broker, "online"));
    },
    prefer: ({ id }) => world.ask((ctx) => requestElection(ctx, id, { type: "preferred", dryRun: false })),
    electUnclean: (log) => takeDown(log.head.isr, () => electUnclean(log)),
    reassign({ id }) {
      const replicas = random.shuffled(brokers).slice(0, random.pick([1, 2, 2, 3, 3, 3]));
      return world.ask((ctx) => reassign(ctx, id, replicas));
    },
    reconfigure() {
      const config = {
        "min.insync.replicas": random.between(1, plan.replicationFactor),
        "unclean.leader.election.enable": plan.mayLoseData && random.chance(0.5),
      };
      return world.ask((ctx) => alterTopic(ctx, topicName, { config }));
    },
    deleteRecords(log) {
      const before = random.between(log.head.logStart, log.head.logEnd);
      world.restraint.allowDeletion(log, before);
      return world.ask((ctx) => deleteRecords(ctx, log.id, before));
    },
    upgrade: () => world.ask(upgradeFormat),
    async killProcess() {
      cluster.count("killed process");
      world.anyProcess().invocation.kill();
    },
    async freezeProcess(log) {
      cluster.count("frozen process");
      world.anyProcess().invocation.freeze(cluster.sleep(random.spread(50, 5_000)), false);
      await produce(log);
    },
    addPartition: () => world.ask((ctx) => alterTopic(ctx, topicName, { partitions: plan.partitions + 1 })),
    async recreateTopic() {
      await world.ask((ctx) => deleteTopic(ctx, topicName));
      await makeTopic(world);
    },
  };
}

export function makeTopic(world: World) {
  const { partitions, replicationFactor, config } = world.plan;
  return world.ask((ctx) => createTopic(ctx, { name: topicName, partitions, replicationFactor, config }));
}
