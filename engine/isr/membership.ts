import type { Context } from "../../shared/ports/context.ts";
import type { CatchUpReply, StoreFailed } from "../../shared/ports/followers.ts";
import { eventOfTearing, eventsOfChange } from "../../shared/protocol/events.ts";
import {
  type BrokerId,
  type Change,
  type Head,
  isComplete,
  liveReplicas,
  type PartitionId,
  replicaOn,
} from "../../shared/protocol/head.ts";
import { healthIssuesOf } from "../../shared/protocol/health.ts";
import { applyPending, electionWinner } from "../../shared/protocol/membership.ts";
import { propose } from "../../shared/protocol/transitions.ts";
import { allowedFormat, newestFormat } from "../../shared/store/table/cluster-format.ts";
import { readHead, replaceHead, transition } from "../../shared/store/table/heads.ts";
import { recordEvents, requireEvent } from "../../shared/store/table/history.ts";
import { noteHealth } from "../../shared/store/table/unhealthy.ts";
import { attempt } from "../../shared/store-error.ts";
import { Deadline } from "../../shared/waiting.ts";
import { askToCatchUp } from "../follower/follower.ts";
import { lagMsOf } from "../replicas/lag.ts";
import { Liveness } from "./liveness.ts";

/** How many conflicting writes one change tolerates before it gives up. */
const conflictsMax = 8;

/**
 * Proposes a change that was decided on `head`, and applies it. Gives the newest head, in which the caller sees whether
 * the change took: it is dropped if the epoch has moved on, or its conditions no longer hold.
 */
export async function changeMembership(ctx: Context, head: Head, change: Change, reason: string): Promise<Head> {
  let current = head;
  for (let conflicts = 0; conflicts < conflictsMax && current.leaderEpoch === head.leaderEpoch; conflicts++) {
    const proposed = await transition(
      ctx,
      current,
      propose(head.leaderEpoch, { change, reason, time: ctx.clock.now() }),
    );
    const pending = proposed.head.pending?.change;
    current = await finishPending(ctx, proposed.head);
    if (proposed.applied || (pending && isSameChange(pending, change))) break;
  }
  return current;
}

/** Anyone who finds a change pending applies it, since its proposer may have died. */
export async function finishPending(ctx: Context, found: Head): Promise<Head> {
  let head = found;
  for (let conflicts = 0; head.pending && conflicts < conflictsMax; conflicts++) {
    const frozen = await letCandidateCatchUp(ctx, head);
    const now = ctx.clock.now();
    if (!frozen.pending) return frozen;
    const changed = applyPending(frozen, now);
    const tearing = eventOfTearing(frozen, changed, now);
    if (tearing) await requireEvent(ctx, frozen, tearing);
    const { applied, head: next } = await replaceHead(ctx, frozen, changed);
    if (applied) await announce(ctx, frozen, next, now);
    head = next;
  }
  return head;
}

/** Raises the head's format if the log allows a newer one. Gives the newest head, whose format the caller checks. */
export async function withNewestFormat(ctx: Context, head: Head): Promise<Head> {
  const format = head.format < newestFormat ? await allowedFormat(ctx) : head.format;
  return format > head.format
    ? changeMembership(ctx, head, { kind: "upgrade", format }, "its format was raised")
    : head;
}

export async function readCurrentHead(ctx: Context, id: PartitionId): Promise<Head> {
  const head = await readHead(ctx, id);
  return head.pending ? finishPending(ctx, head) : head;
}

/** Under steady traffic a replica is always a little behind, so it copies the rest while appends are stopped. */
async function letCandidateCatchUp(ctx: Context, head: Head): Promise<Head> {
  const { change, time = 0 } = head.pending ?? {};
  if (change?.kind !== "expand" && change?.kind !== "prefer") return head;
  const replica = replicaOn(head, change.broker);
  if (!replica || (change.kind === "expand" ? isComplete(head, replica) : replica.end === head.logEnd)) return head;
  const { joinPauseMs } = ctx.tuning;
  const leftMs = Math.min(joinPauseMs, time + joinPauseMs - ctx.clock.now());
  if (leftMs <= 0) return head;
  await askToCatchUp(ctx, head.id, change.broker, "records", new Deadline(ctx.clock, leftMs));
  return readHead(ctx, head.id);
}

async function announce(ctx: Context, before: Head, after: Head, now: number): Promise<void> {
  const healthChanged = String(healthIssuesOf(before)) !== String(healthIssuesOf(after));
  await Promise.all([
    recordEvents(ctx, after, eventsOfChange(before, after, now)),
    healthChanged && attempt(noteHealth(ctx, after)),
  ]);
}

function isSameChange(a: Change, b: Change): boolean {
  return a.kind === b.kind && "broker" in a && "broker" in b && a.broker === b.broker;
}

/**
 * Replaces a leader that is not live, or elects one if there is none. `leaderFault` is given by a caller that has
 * already waited the lag time for the leader's store.
 */
export async function electIfNeeded(ctx: Context, head: Head, liveness: Liveness, leaderFault?: string): Promise<Head> {
  const { leader } = head;
  const reason = leader === null ? "there was no leader" : (leaderFault ?? (await liveness.fault(head, leader)));
  if (reason === null) return head;
  const faults = await liveness.faults(head, leader === null ? undefined : { broker: leader, reason });
  const live = liveReplicas(head, faults);
  if (leader === null && !electionWinner(head, live, false)) return head;
  return changeMembership(ctx, head, { kind: "elect", live, unclean: false, faults }, reason);
}

/** For the controller, when a producer may not be there to see a store time out. It waited `waitedMs` for the leader's. */
export async function checkLeader(ctx: Context, id: PartitionId, epoch: number, waitedMs: number): Promise<void> {
  const head = await readCurrentHead(ctx, id);
  if (head.leaderEpoch !== epoch || head.leader === null) return;
  const { leader, settings } = head;
  const liveness = new Liveness(ctx);
  // The followers are tested at the same time, or one that also hangs would double the wait.
  const followers = head.replicas.map(({ broker }) => broker).filter((broker) => broker !== leader);
  const [fault, ...followerFaults] = await Promise.all([
    liveness.fault(head, leader, Math.max(settings.lagMsMax - waitedMs, settings.lagMsMax / 2)),
    ...followers.map((broker) => liveness.fault(head, broker)),
  ]);
  if (fault) await electIfNeeded(ctx, head, liveness, fault);
  else {
    for (const [at, broker] of followers.entries()) {
      const reason = followerFaults[at];
      if (reason) await shrink(ctx, head, broker, reason);
    }
  }
}

export async function shrink(ctx: Context, head: Head, broker: BrokerId, reason: string): Promise<Head> {
  return head.isr.includes(broker) ? changeMembership(ctx, head, { kind: "shrink", broker }, reason) : head;
}

/** Has a follower catch up, and takes it out of the ISR if that fails because of its own store. */
export async function catchUpOrShrink(
  ctx: Context,
  head: Head,
  broker: BrokerId,
  deadline: Deadline,
): Promise<CatchUpReply> {
  const reply = await askToCatchUp(ctx, head.id, broker, "records", deadline);
  if (reply.kind !== "storeFailed" || !head.isr.includes(broker)) return reply;
  if (reply.failure === "throttled" || reply.failure === "local") return reply;
  const fresh = await readHead(ctx, head.id);
  const reason = await reasonToShrink(ctx, fresh, broker, reply);
  if (reason) await shrink(ctx, fresh, broker, reason);
  return reply;
}

async function reasonToShrink(
  ctx: Context,
  head: Head,
  broker: BrokerId,
  failed: StoreFailed,
): Promise<string | undefined> {
  if (failed.failure === "refused") return `its store refused a copy: ${failed.reason}`;
  const replica = replicaOn(head, broker);
  const lagMs = replica ? await lagMsOf(ctx, head, replica) : 0;
  return lagMs > head.settings.lagMsMax ? `it is ${lagMs} ms behind: ${failed.reason}` : undefined;
}
