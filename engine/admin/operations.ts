import { LogError } from "../../shared/errors.ts";
import type { Context } from "../../shared/ports/context.ts";
import {
  assignedTo,
  type BrokerId,
  type Head,
  liveReplicas,
  type PartitionId,
  preferredLeader,
} from "../../shared/protocol/head.ts";
import { electionWinner } from "../../shared/protocol/membership.ts";
import { checkReplicaList } from "../../shared/protocol/placement.ts";
import { trim } from "../../shared/protocol/transitions.ts";
import { findSegments } from "../../shared/store/objects/manifests.ts";
import {
  type BrokerStatus,
  checkBrokerIsKnown,
  reviseCluster,
  statusOf,
  withRequestedState,
} from "../../shared/store/table/brokers.ts";
import { transition } from "../../shared/store/table/heads.ts";
import { readEntryAt } from "../../shared/store/table/pages.ts";
import { maintainSoon } from "../../shared/store/table/schedule.ts";
import { attempt } from "../../shared/store-error.ts";
import { Deadline } from "../../shared/waiting.ts";
import { askToCatchUp } from "../follower/follower.ts";
import { Liveness } from "../isr/liveness.ts";
import { changeMembership, readCurrentHead } from "../isr/membership.ts";
import { keepProducerState } from "../replicas/commit-segments.ts";
import { readAnywhere, readOrder, withFreshHead } from "../replicas/failover-read.ts";
import { startsIntact } from "../replicas/scrub.ts";

export type ElectionRequest = Readonly<{ type: "preferred" | "unclean"; dryRun?: boolean }>;

/** An operator's change is dropped if an election gets in first, and is then decided again. */
const triesMax = 4;
const catchUpMsMax = 10_000;

/** A broker goes offline by way of `draining`, which the sweep ends once it leads nothing. */
export async function setBrokerState(ctx: Context, id: BrokerId, wanted: "online" | "offline"): Promise<BrokerStatus> {
  checkBrokerIsKnown(ctx, id);
  const cluster = await reviseCluster(ctx, (current) => {
    const isSo = (statusOf(current, id).state === "online") === (wanted === "online");
    return isSo ? undefined : withRequestedState(current, id, wanted === "online" ? "online" : "draining");
  });
  await attempt(ctx.tasks.start({ kind: "sweep" }));
  return statusOf(cluster, id);
}

export async function requestElection(ctx: Context, id: PartitionId, { type, dryRun = false }: ElectionRequest) {
  const elect = type === "preferred" ? electPreferred : electUnclean;
  const deadline = new Deadline(ctx.clock, catchUpMsMax);
  for (let tries = 0; tries < triesMax && !deadline.passed; tries++) {
    const recordsLost = await elect(ctx, await readCurrentHead(ctx, id), dryRun, deadline);
    if (recordsLost !== undefined) return { recordsLost };
  }
  throw notPossible(
    type === "preferred" ? "the preferred leader could not catch up" : "other elections got in the way",
  );
}

/** The records lost, or undefined if the election did not take. */
async function electPreferred(ctx: Context, head: Head, dryRun: boolean, deadline: Deadline) {
  const broker = preferredLeader(head);
  if (broker === undefined || broker === head.leader) return 0;
  const liveness = new Liveness(ctx);
  const { state } = (await liveness.statuses())(broker);
  const fault = state === "online" ? await liveness.fault(head, broker) : `broker ${broker} is ${state}`;
  if (fault) throw notPossible(`the preferred leader cannot lead: ${fault}`);
  if (dryRun) return 0;
  const reply = await askToCatchUp(ctx, head.id, broker, "records", deadline);
  if (reply.kind !== "caughtUp") throw notPossible(`the preferred leader could not catch up: ${reply.reason}`);
  const next = await changeMembership(ctx, head, { kind: "prefer", broker }, "a preferred election was requested");
  return next.leader === broker ? 0 : undefined;
}

async function electUnclean(ctx: Context, head: Head, dryRun: boolean) {
  const faults = await new Liveness(ctx).faults(head);
  const answering = liveReplicas(head, faults);
  const candidates = head.replicas.filter(({ broker }) => answering.includes(broker));
  // A wiped replica still answers, and the head may list it as the furthest ahead, but it has no records to lead with.
  const areIntact = await Promise.all(candidates.map((replica) => startsIntact({ ctx, head, replica })));
  const live = areIntact.includes(true) ? answering.filter((_, index) => areIntact[index]) : answering;
  const wiped = answering
    .filter((broker) => !live.includes(broker))
    .map((broker) => ({ broker, reason: `broker ${broker} cannot read its first records` }));
  if (head.leader !== null && live.includes(head.leader)) return 0;
  const winner = electionWinner(head, live, true);
  if (!winner) throw notPossible("no replica is live");
  if (dryRun) return head.logEnd - winner.end;
  const next = await changeMembership(
    ctx,
    head,
    { kind: "elect", live, unclean: true, faults: [...faults, ...wiped] },
    "an unclean election was requested",
  );
  const begun = next.epochs.find(({ epoch }) => epoch > head.leaderEpoch);
  return begun && next.leader !== null && live.includes(next.leader)
    ? Math.max(0, head.logEnd - begun.startOffset)
    : undefined;
}

const notPossible = (detail: string) => new LogError("ELECTION_NOT_POSSIBLE", detail);

/** Starts a move, in the place of any that is under way. The controller takes it from there. */
export async function reassign(ctx: Context, id: PartitionId, target: readonly BrokerId[]): Promise<void> {
  checkReplicaList([...ctx.brokers.keys()], target);
  let head = await readCurrentHead(ctx, id);
  for (let tries = 0; String(head.target ?? assignedTo(head)) !== String(target); tries++) {
    if (tries === triesMax) throw new LogError("THROTTLED", "the partition is being changed by others");
    head = await changeMembership(ctx, head, { kind: "reassign", target }, `a move to [${target}] was requested`);
  }
  await maintainSoon(ctx, id);
}

export async function deleteRecords(ctx: Context, id: PartitionId, before: number) {
  for (let tries = 0; tries < triesMax; tries++) {
    const { visibleStart } = await withFreshHead(ctx, id, async (head) => {
      if (before <= head.visibleStart) return head;
      if (before > head.hw) {
        const detail = `before is ${before}, past the high watermark of ${head.hw}`;
        throw new LogError("OFFSET_OUT_OF_RANGE", detail, {
          logStartOffset: head.visibleStart,
          highWatermark: head.hw,
        });
      }
      const boundary = await boundaryBelow(ctx, head, before);
      await keepProducerState(ctx, head, boundary);
      return (await transition(ctx, head, trim(head.leaderEpoch, boundary, before))).head;
    });
    if (visibleStart < before) continue;
    await maintainSoon(ctx, id);
    return { logStartOffset: visibleStart };
  }
  throw new LogError("THROTTLED", "the partition is being changed by others");
}

/** The start of the segment or entry that holds `offset`. */
async function boundaryBelow(ctx: Context, head: Head, offset: number): Promise<number> {
  // Needs no store, so it works even when every copy is lost.
  if (offset === head.hw) return offset;
  return readAnywhere(ctx, head, readOrder(head, offset), async (view) => {
    if (offset >= view.replica.sealedEnd) return (await readEntryAt(ctx, head, offset))?.offset ?? head.logStart;
    return (await findSegments(view, (span) => span.endOffset > offset))[0]?.baseOffset ?? head.logStart;
  });
}
