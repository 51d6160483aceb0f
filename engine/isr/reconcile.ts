import type { Context } from "../../shared/ports/context.ts";
import {
  type BrokerId,
  type Head,
  type PartitionId,
  preferredLeader,
  type Replica,
  replicaOn,
} from "../../shared/protocol/head.ts";
import { isAtRest } from "../../shared/protocol/health.ts";
import { isReadyToRetire, targetIsInSync } from "../../shared/protocol/membership.ts";
import { activeObjectsAtOnce } from "../../shared/store/objects/active.ts";
import type { BrokerStatus } from "../../shared/store/table/brokers.ts";
import { noteHealth } from "../../shared/store/table/unhealthy.ts";
import type { Deadline } from "../../shared/waiting.ts";
import { askToCatchUp } from "../follower/follower.ts";
import { isFewEntriesBehind } from "../replicas/lag.ts";
import { startsIntact } from "../replicas/scrub.ts";
import type { Liveness } from "./liveness.ts";
import { catchUpOrShrink, changeMembership, electIfNeeded, readCurrentHead, shrink } from "./membership.ts";

export type ReconcileRun = Readonly<{
  ctx: Context;
  liveness: Liveness;
  deadline: Deadline;
  /** Skips replicas outside the ISR that have segments to copy, which is slow. For callers that hold up other work. */
  skipSegmentCopies?: boolean;
}>;

/**
 * `unfinished` means that more could be done now. Waiting for a broker does not count, since every partition is
 * reconciled when it returns.
 */
export type Reconciled = Readonly<{ head: Head; unfinished: boolean }>;

type Pass = ReconcileRun & Readonly<{ status: (broker: BrokerId) => BrokerStatus }>;

/** One change may open the way for the next: elect, join, lead. */
const passesMax = 4;
const catchUpShareWhenSkipping = 0.2;

/** Moves a partition towards a full ISR under its preferred leader. With nothing to do it writes nothing. */
export async function reconcile(run: ReconcileRun, id: PartitionId): Promise<Reconciled> {
  const pass = { ...run, status: await run.liveness.statuses() };
  let head = await readCurrentHead(run.ctx, id);
  for (let passes = 0; passes < passesMax && hasWork(pass, head); passes++) {
    const before = head;
    for (const step of [replaceLeader, dropUnavailable, catchUpFollowers, expandIsr, moveLeader]) {
      head = await step(pass, head);
    }
    const membershipChanged = head.leaderEpoch !== before.leaderEpoch || head.isr.length !== before.isr.length;
    if (!membershipChanged || run.deadline.passed) break;
  }
  await noteHealth(run.ctx, head);
  return { head, unfinished: hasWork(pass, head) };
}

const isAvailable = (status: BrokerStatus): boolean => status.healthy && status.state !== "offline";

function hasWork(pass: Pass, head: Head): boolean {
  const available = head.replicas.filter((replica) => isAvailable(pass.status(replica.broker)));
  const isInSync = (replica: Replica) => head.isr.includes(replica.broker);
  if (head.pending || head.replicas.some((replica) => isInSync(replica) && !available.includes(replica))) return true;
  if (head.leader === null) return available.length > 0;
  if (isAtRest(head) && pass.status(head.leader).state === "online") return false;
  return (
    available.some((replica) => (!isInSync(replica) && !replica.damaged) || replica.end < head.logEnd) ||
    successor(pass, head) !== undefined ||
    isReadyToRetire(head)
  );
}

async function replaceLeader(pass: Pass, head: Head): Promise<Head> {
  if (head.leader !== null && isAvailable(pass.status(head.leader))) return head;
  // A leader that was set offline but still answers can hand over without truncating the log.
  const handedOver = head.leader !== null && pass.status(head.leader).healthy ? await moveLeader(pass, head) : head;
  return handedOver.leader === head.leader ? electIfNeeded(pass.ctx, handedOver, pass.liveness) : handedOver;
}

/** No produce notices a failed follower on an idle partition, so the ISR is corrected here. */
async function dropUnavailable(pass: Pass, start: Head): Promise<Head> {
  let head = start;
  for (const broker of start.isr) {
    if (broker === head.leader || isAvailable(pass.status(broker))) continue;
    const fault = await pass.liveness.fault(head, broker);
    if (fault) head = await shrink(pass.ctx, head, broker, fault);
  }
  return head;
}

async function catchUpFollowers(pass: Pass, head: Head): Promise<Head> {
  const { ctx, deadline, skipSegmentCopies, liveness } = pass;
  const leader = replicaOn(head, head.leader);
  const behind = head.replicas.filter(
    (replica) => replica.end < head.logEnd && isAvailable(pass.status(replica.broker)),
  );
  if (!leader || behind.length === 0) return head;
  const replies = await Promise.all(
    behind.map(async ({ broker, end }) => {
      const isInSync = head.isr.includes(broker);
      if (!isInSync && skipSegmentCopies && end < leader.sealedEnd) return undefined;
      const reply = isInSync
        ? await catchUpOrShrink(ctx, head, broker, deadline)
        : await askToCatchUp(
            ctx,
            head.id,
            broker,
            "records",
            deadline.share(skipSegmentCopies ? catchUpShareWhenSkipping : 1),
          );
      if (reply.kind === "storeFailed" && reply.failure === "refused") await liveness.record(broker);
      return reply.kind;
    }),
  );
  const fresh = await readCurrentHead(ctx, head.id);
  // Perhaps the source is what failed.
  return replies.includes("unfinished") && !deadline.passed ? electIfNeeded(ctx, fresh, liveness) : fresh;
}

async function expandIsr(pass: Pass, start: Head): Promise<Head> {
  let head = start;
  for (const { broker } of start.replicas) {
    const replica = replicaOn(head, broker);
    if (!replica || replica.damaged || head.isr.includes(broker) || !(await mayJoin(pass, head, broker))) continue;
    // The head still says that a wiped broker has caught up, so check that its objects exist.
    if (!(await startsIntact({ ctx: pass.ctx, head, replica }))) continue;
    head = await changeMembership(pass.ctx, head, { kind: "expand", broker }, "it has caught up");
  }
  return head;
}

async function moveLeader(pass: Pass, head: Head): Promise<Head> {
  const next = successor(pass, head);
  if (!next || !(await mayJoin(pass, head, next.broker))) return head;
  return changeMembership(pass.ctx, head, { kind: "prefer", broker: next.broker }, next.reason);
}

/** The member of the ISR that should take over from the present leader, and why. */
function successor(pass: Pass, head: Head): Readonly<{ broker: BrokerId; reason: string }> | undefined {
  const { leader, target } = head;
  if (leader === null) return undefined;
  const mayLead = (broker: BrokerId) =>
    broker !== leader &&
    head.isr.includes(broker) &&
    // A damaged leader has nothing to lose by handing over, and a drain must be able to end.
    (!replicaOn(head, broker)?.damaged || replicaOn(head, leader)?.damaged === true) &&
    pass.status(broker).state === "online" &&
    pass.status(broker).healthy;
  const pick = (brokers: readonly (BrokerId | undefined)[], reason: string) => {
    const broker = brokers.find((candidate) => candidate !== undefined && mayLead(candidate));
    return broker === undefined ? undefined : { broker, reason };
  };
  const { state } = pass.status(leader);
  if (state !== "online") return pick([...(target ?? []), ...head.isr], `broker ${leader} is ${state}`);
  if (target && !target.includes(leader) && targetIsInSync(head)) return pick(target, "the partition is moving");
  return head.settings.autoPrefer ? pick([preferredLeader(head)], "it is the preferred leader") : undefined;
}

/** Joining stops appends for a moment, so it is tried only for a live replica with little left to copy. */
async function mayJoin({ ctx, liveness, status }: Pass, head: Head, broker: BrokerId): Promise<boolean> {
  const replica = replicaOn(head, broker);
  if (!replica || head.leader === null || !isAvailable(status(broker))) return false;
  const isResting =
    replica.end < head.logEnd && Math.abs(ctx.clock.now() - replica.missedAt) < ctx.tuning.joinBackoffMs;
  if (isResting || !(await isFewEntriesBehind(ctx, head, replica, activeObjectsAtOnce * 2))) return false;
  if ((await liveness.fault(head, broker)) === null) return true;
  await liveness.record(broker);
  return false;
}
