import type { Context } from "../../shared/ports/context.ts";
import { type Head, type PartitionId, replicaOn } from "../../shared/protocol/head.ts";
import { isReadyToRetire } from "../../shared/protocol/membership.ts";
import { setDamaged } from "../../shared/protocol/transitions.ts";
import { type ReplicaView, Unreadable } from "../../shared/store/objects/replica-objects.ts";
import { transition } from "../../shared/store/table/heads.ts";
import { StaleHead } from "../../shared/store/table/pages.ts";
import type { MoveCheck, ReplicaOffset } from "../../shared/store/table/schedule.ts";
import { StoreError } from "../../shared/store-error.ts";
import { type Deadline, never } from "../../shared/waiting.ts";
import { changeMembership, readCurrentHead } from "../isr/membership.ts";
import { readProducers, storedState } from "../replicas/producer-snapshots.ts";
import { markDamaged } from "../replicas/read-replica.ts";
import { reportingLoss, startsIntact, verifyRange } from "../replicas/scrub.ts";
import { type RepairOutcome, repairDamage, repairProducerState } from "./repair.ts";

/** `offset` is where to go on, unless the replica was found or made whole. */
export type Verified = Readonly<{ outcome: "whole" | "unfinished" | "lost"; offset: number }>;

const stepsMax = 10_000;
/** How often a repair of one offset may lose a race or fail to last. */
const retriesMax = 6;

/**
 * Reads a replica from `start.offset` to its end, or to `to`, and repairs what it finds. A replica that is read to its
 * end no longer counts as damaged, so the caller must then have read all that is below `start.offset`.
 */
export async function verifyReplica(
  ctx: Context,
  id: PartitionId,
  start: ReplicaOffset,
  deadline: Deadline,
  to = never,
): Promise<Verified> {
  let { offset } = start;
  let end = to;
  let retries = 0;
  let producersAreIntact = false;
  for (let steps = 0; steps < stepsMax && !deadline.passed && retries < retriesMax; steps++) {
    const head = await readCurrentHead(ctx, id);
    const replica = replicaOn(head, start.broker);
    offset = Math.max(offset, head.logStart);
    // Stop at the current end. Later records are stored after the damage happened, and following them would never
    // finish.
    end = Math.min(end, replica?.end ?? 0);
    // First, since a repair of anything else writes a manifest, which needs it. It outlives the last segment too.
    if (replica && !producersAreIntact) {
      const repair = await repairProducerState({ ctx, head, replica }).catch(retryIfPassing);
      if (repair === "blocked") break;
      producersAreIntact = repair === undefined;
      if (!producersAreIntact) {
        retries++;
        continue;
      }
    }
    if (!replica || offset >= end) {
      if (replica && to === never) await transition(ctx, head, setDamaged(replica, false));
      return { outcome: "whole", offset };
    }
    const step = await verifyStep({ ctx, head, replica }, offset).catch(
      (error: unknown): Step => ({ repair: retryIfPassing(error), offset }),
    );
    if (step.repair === "lost" || step.repair === "blocked") await markDamaged(ctx, head, start.broker);
    if (step.repair === "lost") return { outcome: "lost", offset };
    if (step.repair === "blocked") break;
    retries = step.offset > offset ? 0 : retries + 1;
    offset = step.offset;
  }
  return { outcome: "unfinished", offset };
}

type Step = Readonly<{ offset: number; repair?: RepairOutcome }>;

function retryIfPassing(error: unknown): "retry" {
  if (error instanceof StaleHead || error instanceof StoreError || error instanceof Unreadable) return "retry";
  throw error;
}

async function verifyStep(view: ReplicaView, offset: number): Promise<Step> {
  try {
    return { offset: await verifyRange(view, offset) };
  } catch (error) {
    if (!(error instanceof Unreadable)) throw error;
    return { offset: Math.max(offset, error.offset), repair: await repairDamage(view, error) };
  }
}

/**
 * The routine check: every replica's first object, which shows a wipe, and one range of one replica in full.
 * Gives the range whose turn is next.
 */
export async function scrub(ctx: Context, head: Head, turn: ReplicaOffset | null): Promise<ReplicaOffset | null> {
  await Promise.all(head.replicas.map((replica) => startsIntact({ ctx, head, replica })));
  const at = Math.max(
    0,
    head.replicas.findIndex(({ broker }) => broker === turn?.broker),
  );
  const [replica, following] = [head.replicas[at], head.replicas[(at + 1) % head.replicas.length]];
  if (!replica || !following) return null;
  const view = { ctx, head, replica };
  if (head.format >= 2) await reportingLoss(view, storedState(view).then(readProducers));
  const from = Math.max(head.logStart, turn?.offset ?? 0);
  const offset = from < replica.end ? await reportingLoss(view, verifyRange(view, from)) : undefined;
  return offset !== undefined && offset < replica.end
    ? { broker: replica.broker, offset }
    : { broker: following.broker, offset: 0 };
}

/**
 * Ends a move once the leader, which stays, has been read from end to end. The head still lists a damaged replica as
 * complete, and those that leave may hold the last good copies. Gives how far the reading has got, if it is not over.
 */
export async function finishMove(
  ctx: Context,
  head: Head,
  earlier: MoveCheck | null,
  deadline: Deadline,
): Promise<MoveCheck | null> {
  const leader = replicaOn(head, head.leader);
  if (!leader || !isReadyToRetire(head)) return null;
  const from = earlier?.epoch === head.leaderEpoch ? earlier.offset : 0;
  const { outcome, offset } = await verifyReplica(ctx, head.id, { broker: leader.broker, offset: from }, deadline);
  if (outcome !== "whole") return { epoch: head.leaderEpoch, offset };
  await changeMembership(ctx, head, { kind: "retire" }, `the move to [${head.target}] is complete`);
  return null;
}
