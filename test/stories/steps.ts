// The words that stories are told in. Each step calls the roles' own code.
import assert from "node:assert/strict";
import { deleteRecords } from "../../engine/admin/operations.ts";
import { mirrorLeader } from "../../engine/follower/copy-segments.ts";
import { askToCatchUp } from "../../engine/follower/follower.ts";
import { Liveness } from "../../engine/isr/liveness.ts";
import { changeMembership } from "../../engine/isr/membership.ts";
import { reconcile as reconcilePartition } from "../../engine/isr/reconcile.ts";
import { type FetchRequest, fetchBatches, recordsOf } from "../../engine/leader/fetch.ts";
import { payloadOfRecords } from "../../engine/leader/payload.ts";
import { produce as produceRequest } from "../../engine/leader/produce.ts";
import { spill as spillTail } from "../../engine/leader/spill.ts";
import { finishMove, verifyReplica } from "../../engine/repair/verify.ts";
import { commitSegments } from "../../engine/replicas/commit-segments.ts";
import { collectIfDue } from "../../engine/segments/garbage-collection.ts";
import { maintain as maintainPartition } from "../../engine/segments/maintenance.ts";
import { sealEntries } from "../../engine/segments/sealing.ts";
import { LogError } from "../../shared/errors.ts";
import type { Context } from "../../shared/ports/context.ts";
import type { BrokerId, Change } from "../../shared/protocol/head.ts";
import type { Produced, ProduceRequest } from "../../shared/protocol/produce.ts";
import { segmentLimits } from "../../shared/protocol/segment.ts";
import { raiseFloor } from "../../shared/protocol/transitions.ts";
import { readCatalog } from "../../shared/store/objects/manifests.ts";
import { transition } from "../../shared/store/table/heads.ts";
import { tokenFor } from "../../shared/store/table/tokens.ts";
import { Deadline } from "../../shared/waiting.ts";
import { textOf } from "../simulator/check/true-log.ts";
import type { Stage } from "./story.ts";

/** A step acts on the head as it is when the step begins. */
export type Step<T> = (ctx: Context, log: Stage) => T | Promise<T>;

export const [A, B, C] = [1, 2, 3] as const;
export const minute = 60_000;

const inTime = (ctx: Context) => new Deadline(ctx.clock, minute);
const viewOf = (ctx: Context, log: Stage, broker: BrokerId) => ({ ctx, head: log.head, replica: log.replica(broker) });

// Clients

type Sending = Partial<Pick<ProduceRequest, "acks" | "expectedOffset" | "timeoutMs">>;

/** One request. Its records make its idempotency key, so running the step again is a retry. */
export function send(records: readonly [key: string, value: string | null][], options: Sending = {}): Step<Produced> {
  return async (ctx, { id, topic }) => {
    const sent = records.map(([key, value]) => ({
      key: Buffer.from(key),
      value: value === null ? null : Buffer.from(value),
      headers: [],
    }));
    const payload = payloadOfRecords(topic.config, sent, ctx.clock.now());
    const token = tokenFor("partition", JSON.stringify(records));
    const outcome = await produceRequest(ctx, { id, payload, token, acks: "all", timeoutMs: 20_000, ...options });
    if (outcome.kind === "failed") throw outcome.error;
    return outcome;
  };
}

export const produce = (value: string, options?: Sending) => send([[value, value]], options);
export const put = (key: string, value: string) => send([[key, value]]);
export const tombstone = (key: string) => send([[key, null]]);

export const [x, y, z] = [produce("x"), produce("y"), produce("z")];
/** Stored on the leader alone, so electing another replica cuts them. */
export const [u, v] = [produce("u", { acks: 1 }), produce("v", { acks: 1 })];

export function fetch(request: Partial<FetchRequest> = {}) {
  return async (ctx: Context, { id }: Stage) => {
    const everything = { id, offset: "earliest", maxRecords: 1_000, maxBytes: 1_000_000, waitMs: 0 } as const;
    const fetched = await fetchBatches(ctx, { ...everything, ...request });
    return { ...fetched, values: [...recordsOf(fetched)].map(({ value }) => value && textOf(value)) };
  };
}

/** The step must be refused. Gives the error's code and facts. */
export function refused(step: Step<unknown>) {
  return async (ctx: Context, log: Stage) => {
    try {
      await step(ctx, log);
    } catch (error) {
      if (error instanceof LogError) return { code: error.code, ...error.facts };
      throw error;
    }
    return assert.fail("the request was not refused");
  };
}

// Membership

function change(wanted: Change): Step<unknown> {
  return (ctx, { head }) => changeMembership(ctx, head, wanted, "the story says so");
}

export const shrink = (broker: BrokerId) => change({ kind: "shrink", broker });
export const expand = (broker: BrokerId) => change({ kind: "expand", broker });
export const prefer = (broker: BrokerId) => change({ kind: "prefer", broker });
export const reset = (broker: BrokerId) => change({ kind: "reset", broker });
export const moveTo = (...target: BrokerId[]) => change({ kind: "reassign", target });
export const retire = change({ kind: "retire" });
export const electAmong = (...live: BrokerId[]) => change({ kind: "elect", live, unclean: false });
export const electUncleanAmong = (...live: BrokerId[]) => change({ kind: "elect", live, unclean: true });
export const electB = electAmong(B, C);
export const leaveAAlone = [shrink(B), shrink(C)] as const;

export const reconcile: Step<unknown> = (ctx, { id }) =>
  reconcilePartition({ ctx, liveness: new Liveness(ctx), deadline: inTime(ctx) }, id);

/** Retires the replicas that a move leaves behind, as a maintenance run does. */
export const endMove: Step<unknown> = (ctx, { head }) => finishMove(ctx, head, null, inTime(ctx));

// Storage

export const spill: Step<unknown> = (ctx, { head }) => spillTail(ctx, head);

export function catchUp(broker: BrokerId, goal: "records" | "segments" = "records"): Step<unknown> {
  return (ctx, { id }) => askToCatchUp(ctx, id, broker, goal, inTime(ctx));
}

export const mirror = (broker: BrokerId) => catchUp(broker, "segments");

/** As much as one commit takes, like a follower that then dies. */
export function mirrorOneRound(broker: BrokerId): Step<unknown> {
  return (ctx, log) => mirrorLeader(viewOf(ctx, log, broker));
}

/** One replica builds segments of the committed records below `to`. */
export function seal(broker: BrokerId, to?: number): Step<unknown> {
  return async (ctx, log) => {
    const view = viewOf(ctx, log, broker);
    const limits = segmentLimits(log.topic.config, ctx.tuning.segmentBytesMax);
    return commitSegments(view, await readCatalog(view), await sealEntries(view, to ?? view.head.hw, limits));
  };
}

/** Seals, trims and compacts on the leader, and has the ISR mirror it. */
export const maintain = (ctx: Context, { topic }: Stage) =>
  maintainPartition({ ctx, topic, partition: 0, deadline: inTime(ctx), eager: true });

export function deleteBefore(offset: number): Step<unknown> {
  return (ctx, { id }) => deleteRecords(ctx, id, offset);
}

export function floorAhead(byMs: number): Step<unknown> {
  return (ctx, { head }) => transition(ctx, head, raiseFloor(ctx.clock.now() + byMs));
}

/** Makes every object so far old enough to collect. */
export const floor = floorAhead(0);

/** Prunes spent epochs, and deletes the objects and pages that the head does not need. */
export const collect: Step<unknown> = (ctx, { head }) =>
  collectIfDue(ctx, head, { named: "", dueAt: 0, resume: null }, inTime(ctx));

export function repair(broker: BrokerId) {
  return (ctx: Context, { id }: Stage) => verifyReplica(ctx, id, { broker, offset: 0 }, inTime(ctx));
}

// The world

export function wait(durationMs: number): Step<void> {
  return (_, { cluster }) => cluster.sleep(durationMs);
}

export function down(broker: BrokerId): Step<unknown> {
  return (_, { cluster }) => cluster.down.add(broker);
}

export function up(broker: BrokerId): Step<unknown> {
  return (_, { cluster }) => cluster.down.delete(broker);
}

export function wipe(broker: BrokerId): Step<void> {
  return (_, { cluster }) => cluster.wipe(broker);
}

export function lose(broker: BrokerId, pattern: RegExp): Step<void> {
  return (_, { cluster }) => {
    const keys = [...cluster.objectsOf(broker).keys()].filter((key) => pattern.test(key));
    assert.notEqual(keys.length, 0, `broker ${broker} has no object like ${pattern}`);
    for (const key of keys) cluster.destroy(broker, key);
  };
}

export function loseEntry(broker: BrokerId, offset: number): Step<void> {
  return (ctx, log) =>
    lose(broker, new RegExp(`active/${log.truth.between(offset, offset + 1)[0]?.entry.objectId}`))(ctx, log);
}
