import { LogError } from "../../shared/errors.ts";
import type { Context } from "../../shared/ports/context.ts";
import type { CatchUpReply, CatchUpRequest } from "../../shared/ports/followers.ts";
import { type Head, replicaOn } from "../../shared/protocol/head.ts";
import { BrokerError, type ReplicaView, Unreadable } from "../../shared/store/objects/replica-objects.ts";
import { readHead } from "../../shared/store/table/heads.ts";
import { StaleHead } from "../../shared/store/table/pages.ts";
import { StoreError } from "../../shared/store-error.ts";
import { Deadline, timedOut } from "../../shared/waiting.ts";
import { reportIfLost, sourcesOf } from "../replicas/read-replica.ts";
import { copyActive } from "./copy-active.ts";
import { extendSegments, mirrorLeader } from "./copy-segments.ts";

/** Each round commits something or loses a race. If the rounds run out, the caller asks again. */
const roundsMax = 2_000;

/** Brings one replica up to the log's end as it was when the call began. */
export async function catchUp(ctx: Context, request: CatchUpRequest): Promise<CatchUpReply> {
  const deadline = new Deadline(ctx.clock, request.budgetMs);
  const reply = await deadline.race(copyRounds(ctx, request, deadline).catch((error) => explain(request, error)));
  return reply === timedOut ? unfinished("time ran out") : reply;
}

async function copyRounds(ctx: Context, request: CatchUpRequest, deadline: Deadline): Promise<CatchUpReply> {
  let head = await readHead(ctx, request.partition);
  const { logEnd } = head;
  for (let round = 0; round < roundsMax && !deadline.passed; round++) {
    const replica = replicaOn(head, request.broker);
    if (!replica) return unfinished("the replica is no longer assigned");
    const view = { ctx, head, replica };
    try {
      if (replica.end < Math.min(logEnd, head.logEnd)) head = await copyRecords(view);
      else {
        const mirrored = request.goal === "segments" ? await mirrorLeader(view) : undefined;
        if (!mirrored) return { kind: "caughtUp" };
        head = mirrored;
      }
    } catch (error) {
      const isStale =
        error instanceof StaleHead || (error instanceof Unreadable && !(await reportIfLost(ctx, head, error)));
      if (!isStale) throw error;
      head = await readHead(ctx, request.partition);
    }
  }
  return unfinished("there is more to copy");
}

/** One round, from whichever replica can supply it. */
async function copyRecords(view: ReplicaView): Promise<Head> {
  const { ctx, head, replica } = view;
  const sources = sourcesOf(head, replica, replica.end);
  // Below a source's sealed end its pages and active objects may be gone.
  const unsealed = sources.filter((source) => source.sealedEnd <= replica.end);
  const sealed = sources.filter((source) => source.sealedEnd > replica.end);
  const ways = sealed.map((source) => () => extendSegments(view, source));
  if (unsealed.length > 0) ways.unshift(() => copyActive(view, unsealed));

  let firstError: unknown = new StoreError("unknown", "no other replica holds more");
  for (const [index, way] of ways.entries()) {
    try {
      return await way();
    } catch (error) {
      const isSourcesFault =
        (error instanceof BrokerError || error instanceof Unreadable) && error.broker !== replica.broker;
      if (!isSourcesFault) throw error;
      if (index === 0) firstError = error;
      else if (error instanceof Unreadable) await reportIfLost(ctx, head, error);
    }
  }
  throw firstError;
}

/** Only the replica's own store failing counts against it. */
function explain(request: CatchUpRequest, error: unknown): CatchUpReply {
  if (error instanceof BrokerError && error.broker === request.broker) {
    return { kind: "storeFailed", failure: error.failure, reason: error.message };
  }
  if (error instanceof StoreError || error instanceof Unreadable || error instanceof LogError)
    return unfinished(error.message);
  throw error;
}

const unfinished = (reason: string): CatchUpReply => ({ kind: "unfinished", reason });
