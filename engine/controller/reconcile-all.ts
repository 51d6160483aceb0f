import { mapLimited } from "../../shared/concurrency.ts";
import { type BrokerId, type PartitionId, replicaOn } from "../../shared/protocol/head.ts";
import {
  type Cluster,
  type DrainBlocker,
  type ReconcilePass,
  reviseCluster,
  withStatus,
} from "../../shared/store/table/brokers.ts";
import { findHead } from "../../shared/store/table/heads.ts";
import { scheduleMaintenance } from "../../shared/store/table/schedule.ts";
import { firstPartition, partitionsFrom } from "../../shared/store/table/topics.ts";
import { Liveness } from "../isr/liveness.ts";
import { reconcile } from "../isr/reconcile.ts";
import { isolated } from "./isolated.ts";
import type { ControllerRun } from "./maintenance-run.ts";

const partitionsPerStep = 128;
const partitionsAtOnce = 16;
/** Draining takes two passes: one moves the leaders, and the next takes the broker out of every ISR. */
const passesPerSweepMax = 2;

/** After a broker has changed, reconciles every partition, idle ones too. It resumes where the last sweep stopped. */
export async function reconcileAll(run: ControllerRun): Promise<void> {
  const { deadline } = run;
  for (let passes = 0; passes < passesPerSweepMax; passes++) {
    let pass = await currentPass(run);
    if (!pass) return;
    const fresh = withFreshLiveness(run);
    while (pass) {
      pass = await passStep(fresh, pass);
      if (deadline.passed) return;
    }
  }
}

/** What was known of the brokers may be older than the change that a pass is for. */
const withFreshLiveness = (run: ControllerRun): ControllerRun => ({ ...run, liveness: new Liveness(run.ctx) });

/** The pass under way, or a new one if a broker has changed or a partition has stopped blocking a drain. */
async function currentPass(run: ControllerRun): Promise<ReconcilePass | null> {
  const { ctx } = run;
  const begin = (cluster: Cluster) => beginPass(cluster, ctx.random.text(8));
  const { pass, drainBlockers } = await reviseCluster(ctx, (cluster) =>
    cluster.passWanted ? begin(cluster) : undefined,
  );
  if (pass) return pass;
  const fresh = withFreshLiveness(run);
  const areBlocked = await mapLimited(drainBlockers, partitionsAtOnce, (blocker) => stillBlocks(fresh, blocker));
  return areBlocked.includes(false) ? (await reviseCluster(ctx, begin)).pass : null;
}

async function stillBlocks(run: ControllerRun, { broker, id }: DrainBlocker): Promise<boolean> {
  const reconciled = await reconcileMembership(run, id);
  // A partition that cannot be reconciled would hold up the next pass too, unless it has been deleted.
  return reconciled ? reconciled.head.leader === broker : (await findHead(run.ctx, id)) !== undefined;
}

function beginPass(cluster: Cluster, id: string): Cluster | undefined {
  if (cluster.pass) return undefined;
  const draining = cluster.brokers.filter(({ state }) => state === "draining").map((broker) => broker.id);
  const pass = { id, next: firstPartition, wiped: cluster.passWanted?.wiped ?? [], draining };
  return { ...cluster, passWanted: null, pass, drainBlockers: [] };
}

/** Null once this pass is over. */
async function passStep(run: ControllerRun, pass: ReconcilePass): Promise<ReconcilePass | null> {
  const { ids, next } = await partitionsFrom(run.ctx, pass.next, partitionsPerStep);
  const led = (await mapLimited(ids, partitionsAtOnce, (id) => reconcileInPass(run, pass, id))).flat();
  const cluster = await reviseCluster(run.ctx, (current) => {
    if (current.pass?.id !== pass.id) return undefined;
    const { draining } = current.pass;
    const found = [...current.drainBlockers, ...led];
    const drainBlockers = draining.flatMap((broker) => found.find((blocker) => blocker.broker === broker) ?? []);
    return next
      ? { ...current, drainBlockers, pass: { ...pass, draining, next } }
      : endPass({ ...current, drainBlockers }, draining);
  });
  return cluster.pass?.id === pass.id ? cluster.pass : null;
}

/** A broker that goes offline triggers another pass, which takes it out of the ISRs. */
function endPass(cluster: Cluster, draining: readonly BrokerId[]): Cluster {
  return draining
    .filter((id) => !cluster.drainBlockers.some(({ broker }) => broker === id))
    .reduce<Cluster>((next, id) => withStatus(next, id, { state: "offline" }), { ...cluster, pass: null });
}

const reconcileMembership = (run: ControllerRun, id: PartitionId) =>
  isolated(run.ctx, "reconciling a partition", id, reconcile({ ...run, skipSegmentCopies: true }, id));

/** Gives the draining brokers that may be leading the partition afterwards. */
async function reconcileInPass(run: ControllerRun, pass: ReconcilePass, id: PartitionId): Promise<DrainBlocker[]> {
  const { ctx } = run;
  const reconciled = await reconcileMembership(run, id);
  const holdsRecords = (broker: BrokerId) =>
    !reconciled || (replicaOn(reconciled.head, broker)?.end ?? 0) > reconciled.head.logStart;
  const reports = pass.wiped.filter(holdsRecords).map((broker) => ({ broker, offset: 0 }));
  if (!reconciled || reconciled.unfinished || reports.length > 0)
    await scheduleMaintenance(ctx, id, ctx.clock.now(), reports);
  const mayLead = (broker: BrokerId) => !reconciled || reconciled.head.leader === broker;
  return pass.draining.filter(mayLead).map((broker) => ({ broker, id }));
}
