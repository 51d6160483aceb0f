import { firstSuccess } from "../../shared/concurrency.ts";
import type { Context } from "../../shared/ports/context.ts";
import type { StoreFailed, StoreReply, StoreRequest } from "../../shared/ports/followers.ts";
import type { BrokerId, Head } from "../../shared/protocol/head.ts";
import { isAboveFloor } from "../../shared/protocol/head.ts";
import { activeKey, newObjectId } from "../../shared/store/objects/object-keys.ts";
import { attempt, StoreError } from "../../shared/store-error.ts";
import { type Deadline, timedOut, within } from "../../shared/waiting.ts";
import { followerRole } from "../follower/follower.ts";
import { withLeaderCheck } from "./leader-check.ts";

/** `overdue`: it has had the whole lag time. `late`: the request could not wait that long. */
export type CopyOutcome = StoreReply | Readonly<{ kind: "overdue" | "late" }>;

export type Copies = ReadonlyMap<BrokerId, CopyOutcome>;

/** One object, sent to the replicas of one epoch. */
export type Upload = Readonly<{
  objectId: string;
  epoch: number;
  time: number;
  copies: Promise<Copies>;
  /** Settles when only one copy is still under way. Undefined if there is just the one. */
  allButOne: Promise<void> | undefined;
}>;

/** Followers get less than the request has left, so that there is time to append without them. */
const followersShare = 0.75;
/** Added to the wait before a hedge: five times what S3 needs for the size. */
const hedgeMsPerMebibyte = 100;

/** Stores `bytes` on the leader and, with `toIsr`, on the rest of the ISR, all at once. */
export function startUpload(ctx: Context, head: Head, bytes: Uint8Array, toIsr: boolean, deadline: Deadline): Upload {
  const objectId = newObjectId(ctx, head);
  const time = ctx.clock.now();
  const { lagMsMax } = head.settings;
  const targets = head.replicas.filter(({ broker }) => broker === head.leader || (toIsr && head.isr.includes(broker)));
  const sending = targets.map(async (replica): Promise<[BrokerId, CopyOutcome]> => {
    const { broker } = replica;
    const isLeader = broker === head.leader;
    const waitMs = Math.min(lagMsMax, Math.ceil(deadline.remainingMs * (isLeader ? 1 : followersShare)));
    const request = { broker, key: activeKey(head.id, replica, objectId), bytes };
    const storing = within(ctx.clock, waitMs, storeHedged(ctx, request, isLeader));
    const reply = await (isLeader ? withLeaderCheck(ctx, head, deadline, storing) : storing);
    return [broker, reply === timedOut ? { kind: waitMs === lagMsMax ? "overdue" : "late" } : reply];
  });
  const copies = Promise.all(sending).then((outcomes) => new Map(outcomes));
  const allButOne = sending.length > 1 ? whenSettled(sending, sending.length - 1) : undefined;
  return { objectId, epoch: head.leaderEpoch, time, copies, allButOne };
}

function whenSettled(works: readonly Promise<unknown>[], count: number): Promise<void> {
  return new Promise((resolve) => {
    let settled = 0;
    const tally = () => ++settled === count && resolve();
    for (const work of works) work.then(tally, tally);
  });
}

/** An upload is reused for as long as an append of it could succeed. */
export function isUsable(stored: Upload, head: Head): boolean {
  return stored.epoch === head.leaderEpoch && isAboveFloor(head, stored.objectId);
}

export function holdersOf(copies: Copies): BrokerId[] {
  return [...copies].filter(([, outcome]) => outcome.kind === "stored").map(([broker]) => broker);
}

/**
 * A copy that fails or is slow is sent once more, from this process. That cuts off S3's slow tail, and it stands in for
 * a follower function that is throttled or broken, so that the outcome is always about the store.
 */
async function storeHedged(ctx: Context, request: StoreRequest, isLeader: boolean): Promise<StoreReply> {
  const own = followerRole(ctx);
  let failed: StoreFailed | undefined;
  const ways = [isLeader ? own : (ctx.followers ?? own), own].map((follower) => async () => {
    const reply = await follower.store(request);
    if (reply.kind === "stored") return reply;
    failed = reply;
    throw new StoreError(reply.failure, reply.reason);
  });
  const hedgeAfterMs = ctx.tuning.hedgeAfterMs + Math.round((request.bytes.length / 2 ** 20) * hedgeMsPerMebibyte);
  const reply = await attempt(firstSuccess(ctx.clock, hedgeAfterMs, ways));
  if (!(reply instanceof StoreError)) return reply;
  return failed ?? { kind: "storeFailed", failure: "unknown", reason: reply.message };
}
