import { firstSuccess } from "../../shared/concurrency.ts";
import { mebibyte } from "../../shared/limits.ts";
import type { Context } from "../../shared/ports/context.ts";
import type { StoreFailed, StoreReply, StoreRequest } from "../../shared/ports/followers.ts";
import type { BrokerId, Head, Replica } from "../../shared/protocol/head.ts";
import { isAboveFloor } from "../../shared/protocol/head.ts";
import { activeKey, newObjectId, packKey } from "../../shared/store/objects/object-keys.ts";
import { encodePack } from "../../shared/store/objects/packs.ts";
import { attempt, StoreError } from "../../shared/store-error.ts";
import { type Deadline, timedOut, within } from "../../shared/waiting.ts";
import { followerRole } from "../follower/follower.ts";
import { withLeaderCheck } from "./leader-check.ts";

/** `overdue`: it has had the whole lag time. `late`: the request could not wait that long. */
export type CopyOutcome = StoreReply | Readonly<{ kind: "overdue" | "late" }>;

export type Copies = ReadonlyMap<BrokerId, CopyOutcome>;

/** One partition's bytes, sent to the replicas of one epoch. */
export type Upload = Readonly<{
  objectId: string;
  /** Where the bytes begin in their pack, or null if they are an object of their own. */
  position: number | null;
  epoch: number;
  time: number;
  copies: Promise<Copies>;
  /** Settles when only one copy is still under way. Undefined if there is just the one. */
  allButOne: Promise<void> | undefined;
}>;

export type UploadRequest = Readonly<{
  head: Head;
  bytes: Uint8Array;
  /** Whether the rest of the ISR gets a copy, and how long that is waited for. */
  followers: "none" | "briefly" | "all";
  deadline: Deadline;
}>;

/** Followers get less than the request has left, so that there is time to append without them. */
const followersShare = 0.75;
/** After the leader's copy. Most of the others arrive in this time, and each that does not costs a GET and a PUT. */
const brieflyMs = 100;
/** Added to the wait before a hedge: five times what S3 needs for the size. */
const hedgeMsPerMebibyte = 100;
/** Keeps a pack's header under 100 KB. */
const slicesPerPackMax = 1_000;

/** In base64 the smaller size, with the header, still fits the 6 MB of a follower function's event. */
export const packBytesMax = (ctx: Context): number => ctx.tuning.packBytesMax / (ctx.followers ? 2 : 1);

/** Stores the bytes as an object of their own, on the leader and perhaps the rest of the ISR, all at once. */
export function startUpload(ctx: Context, request: UploadRequest): Upload {
  const { head, bytes } = request;
  const objectId = newObjectId(ctx, head);
  return follow(ctx, request, { objectId, position: null }, (replica) => {
    const { broker } = replica;
    return storeHedged(ctx, { broker, key: activeKey(head.id, replica, objectId), bytes }, broker === head.leader);
  });
}

/**
 * Stores several partitions' bytes in as few packs as will hold them. Only those bound for the same brokers share one,
 * so no broker gets bytes of a partition that it does not hold. The heads must be in format 2.
 */
export function startUploads<R extends UploadRequest>(ctx: Context, requests: readonly R[]): Map<R, Upload> {
  const packs: R[][] = [];
  const open = new Map<string, { members: R[]; bytes: number }>();
  for (const request of requests) {
    const brokers = String(
      targetsOf(request)
        .map(({ broker }) => broker)
        .sort(),
    );
    let pack = open.get(brokers);
    if (!pack || pack.bytes + request.bytes.length > packBytesMax(ctx) || pack.members.length === slicesPerPackMax) {
      pack = { members: [], bytes: 0 };
      open.set(brokers, pack);
      packs.push(pack.members);
    }
    pack.members.push(request);
    pack.bytes += request.bytes.length;
  }
  return new Map(packs.flatMap((members) => startPack(ctx, members)));
}

function startPack<R extends UploadRequest>(ctx: Context, members: readonly R[]): [R, Upload][] {
  if (members.length === 1) return members.map((only) => [only, startUpload(ctx, only)]);
  const highestFloor = members.map(({ head }) => head).reduce((a, b) => (b.gcFloor > a.gcFloor ? b : a));
  const objectId = newObjectId(ctx, highestFloor);
  const { bytes, positions } = encodePack(
    objectId,
    members.map(({ head, bytes }) => ({ id: head.id, bytes })),
  );
  const leaders = new Set(members.map(({ head }) => head.leader));
  const sent = new Map<BrokerId, Promise<StoreReply>>();
  const store = ({ broker }: Replica) => {
    const reply = sent.get(broker) ?? storeHedged(ctx, { broker, key: packKey(objectId), bytes }, leaders.has(broker));
    sent.set(broker, reply);
    return reply;
  };
  return members.map((member, index) => [
    member,
    follow(ctx, member, { objectId, position: positions[index] ?? null }, store),
  ]);
}

const targetsOf = ({ head, followers }: UploadRequest): Replica[] =>
  head.replicas.filter(({ broker }) => broker === head.leader || (followers !== "none" && head.isr.includes(broker)));

/** Each partition waits for the copies by its own lag time and deadline, even where it shares them with others. */
function follow(
  ctx: Context,
  request: UploadRequest,
  place: Pick<Upload, "objectId" | "position">,
  store: (replica: Replica) => Promise<StoreReply>,
): Upload {
  const { head, followers, deadline } = request;
  const { lagMsMax } = head.settings;
  const outcomes = new Map<BrokerId, CopyOutcome>();
  const targets = targetsOf(request);
  const sending = targets.map(async (replica) => {
    const isLeader = replica.broker === head.leader;
    const waitMs = Math.min(lagMsMax, Math.ceil(deadline.remainingMs * (isLeader ? 1 : followersShare)));
    outcomes.set(replica.broker, { kind: "late" });
    const storing = within(ctx.clock, waitMs, store(replica));
    const reply = await (isLeader ? withLeaderCheck(ctx, head, deadline, storing) : storing);
    if (reply !== timedOut) outcomes.set(replica.broker, reply);
    else if (waitMs === lagMsMax) outcomes.set(replica.broker, { kind: "overdue" });
  });
  const all = Promise.all(sending);
  const leaders = sending[targets.findIndex(({ broker }) => broker === head.leader)];
  const waited = followers === "briefly" && leaders ? leaders.then(() => within(ctx.clock, brieflyMs, all)) : all;
  const copies = Promise.race([waited, all]).then(() => new Map(outcomes));
  const allButOne = followers === "all" && sending.length > 1 ? whenSettled(sending, sending.length - 1) : undefined;
  return { ...place, epoch: head.leaderEpoch, time: ctx.clock.now(), copies, allButOne };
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
  const hedgeAfterMs = ctx.tuning.hedgeAfterMs + Math.round((request.bytes.length / mebibyte) * hedgeMsPerMebibyte);
  const reply = await attempt(firstSuccess(ctx.clock, hedgeAfterMs, ways));
  if (!(reply instanceof StoreError)) return reply;
  return failed ?? { kind: "storeFailed", failure: "unknown", reason: reply.message };
}
