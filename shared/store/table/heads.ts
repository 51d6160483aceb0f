import { LogError } from "../../errors.ts";
import type { Context } from "../../ports/context.ts";
import {
  absent,
  all,
  any,
  atMost,
  below,
  type Condition,
  type Edit,
  equals,
  type Item,
  itemIsNew,
  not,
  set,
  type Written,
} from "../../ports/table.ts";
import type { Entry, Head, PartitionId } from "../../protocol/head.ts";
import { timeOfObject } from "../../protocol/head.ts";
import { checkInvariants } from "../../protocol/invariants.ts";
import type { Stability } from "../../protocol/stability.ts";
import type { Transition } from "../../protocol/transitions.ts";
import { backOff } from "../../retry.ts";
import { attempt, StoreError } from "../../store-error.ts";
import { formats } from "../format.ts";
import { attribute, decodeHead, encodeControl, encodeHead, hasManyTokens, headKey } from "./head-item.ts";
import { encodeEntry, soleToken } from "./stored-entries.ts";

export { decodeHead, headKey };

/** `head` is the newest one known, whether or not the write went through. */
export type HeadWrite = Readonly<{ applied: boolean; head: Head }>;

const transitionTriesMax = 12;

export async function readHead(ctx: Context, id: PartitionId): Promise<Head> {
  return seen(ctx, id, await ctx.table.get(headKey(id)));
}

export async function findHead(ctx: Context, id: PartitionId): Promise<Head | undefined> {
  const item = await ctx.table.get(headKey(id));
  return item && seen(ctx, id, item);
}

/**
 * The head as this function last saw it: it may be stale, so use it only with a conditional write or confirm it with a
 * read.
 */
export function rememberedHead(ctx: Context, id: PartitionId): Head | undefined {
  const remembered = ctx.caches.heads.get(headKey(id).pk);
  return remembered && ctx.clock.now() - remembered.at < ctx.tuning.headCacheMs ? remembered.value : undefined;
}

export async function createHead(ctx: Context, head: Head): Promise<void> {
  checkInvariants(undefined, head);
  await ctx.table.put(encodeHead(head), itemIsNew);
}

export type Append = Readonly<{
  entry: Entry;
  /** The head that the entry was stored for, and in which its token was not found. */
  basis: Head;
  expectedOffset?: number;
}>;

/** A function's append, of one request. It lands wherever the log ends by then, so functions do not conflict. */
export function appendEntry(ctx: Context, { entry, basis, expectedOffset }: Append): Promise<HeadWrite> {
  const tokenIsNotInTail = not({ test: "contains", path: attribute.tokens, value: soleToken(entry) });
  const tokenIsNotGrouped = any(absent(attribute.manyTokensEnd), atMost(attribute.manyTokensEnd, basis.logEnd));
  const tokenCannotHaveSpilled = atMost(attribute.tailStart, basis.logEnd);
  const endIsExpected = expectedOffset === undefined ? [] : [equals(attribute.logEnd, expectedOffset)];
  return append(ctx, basis, entry, [tokenIsNotInTail, tokenIsNotGrouped, tokenCannotHaveSpilled, ...endIsExpected]);
}

/** An append of batches that were judged against `basis`. It lands at that head's log end, or not at all. */
export function appendJudged(ctx: Context, basis: Head, entry: Entry, stability?: Stability): Promise<HeadWrite> {
  const endIsSame = equals(attribute.logEnd, basis.logEnd);
  return append(ctx, basis, entry, [endIsSame], stability);
}

/** Stores what a fold of `basis`'s log found to be open, unless an append may have changed that. */
export async function correctStability(ctx: Context, basis: Head, stability: Stability): Promise<HeadWrite> {
  const epochIsSame = equals(attribute.leaderEpoch, basis.leaderEpoch);
  // Any append that opens or ends a transaction would have cleared that flag.
  const isUntouched = basis.stability?.isStale
    ? equals([attribute.stability, "isStale"], true)
    : equals(attribute.logEnd, basis.logEnd);
  const edits: Edit[] = [set(attribute.stability, stability), { edit: "add", path: attribute.version, amount: 1 }];
  return headWrite(ctx, basis.id, await ctx.table.update(headKey(basis.id), edits, all(epochIsSame, isUntouched)));
}

/** Leaves `version` alone, so appends do not conflict with plain transitions. */
async function append(
  ctx: Context,
  basis: Head,
  entry: Entry,
  more: readonly Condition[],
  stability?: Stability,
): Promise<HeadWrite> {
  checkInvariants(basis, { ...basis, logEnd: basis.logEnd + entry.count, tail: [...basis.tail, entry] });
  const formatIsKnown = atMost("f", formats.head);
  const epochIsCurrent = equals(attribute.leaderEpoch, basis.leaderEpoch);
  const nothingIsPending = absent(attribute.pending);
  const tailHasRoom: Condition = { test: "shorterThan", path: attribute.tail, length: ctx.tuning.tailEntriesMax };
  const objectIsAboveFloor = below(attribute.gcFloor, timeOfObject(entry.objectId));
  const condition = all(formatIsKnown, epochIsCurrent, nothingIsPending, tailHasRoom, objectIsAboveFloor, ...more);

  const edits: Edit[] = [
    { edit: "add", path: attribute.logEnd, amount: entry.count },
    { edit: "append", path: attribute.tail, values: [encodeEntry(entry)] },
    { edit: "append", path: attribute.tokens, values: [soleToken(entry)] },
  ];
  if (stability) edits.push(set(attribute.stability, stability));
  if (hasManyTokens(entry)) edits.push(set(attribute.manyTokensEnd, basis.logEnd + entry.count));
  return headWrite(ctx, basis.id, await ctx.table.update(headKey(basis.id), edits, condition));
}

/**
 * Writes a plain transition, recomputing it after each conflict or failure. A write whose answer was lost may be
 * reported as not applied, so a caller that cares looks at the head.
 */
export async function transition(ctx: Context, from: Head, plan: Transition): Promise<HeadWrite> {
  let head = from;
  for (let tries = 1; ; tries++) {
    const next = plan(head);
    if (!next) return { applied: false, head };
    checkInvariants(head, next);
    const written = await attempt(ctx.table.update(headKey(head.id), changedPaths(head, next), versionIs(head)));
    if (written instanceof StoreError) {
      if (tries >= transitionTriesMax) throw written;
      await backOff(ctx, tries);
      head = await readHead(ctx, head.id);
      continue;
    }
    const result = headWrite(ctx, head.id, written);
    if (result.applied || tries >= transitionTriesMax) return result;
    head = result.head;
  }
}

/** Replaces the whole item, which is safe only while a pending change keeps appends out. */
export function replaceHead(ctx: Context, frozen: Head, next: Head): Promise<HeadWrite> {
  checkInvariants(frozen, next);
  return putOver(ctx, frozen, next);
}

/** For recovery, which works on a frozen log, and builds a head that need not follow from the one in the table. */
export function restoreHead(ctx: Context, known: Head, recovered: Head): Promise<HeadWrite> {
  checkInvariants(undefined, recovered);
  return putOver(ctx, known, recovered);
}

async function putOver(ctx: Context, frozen: Head, next: Head): Promise<HeadWrite> {
  const item = encodeHead({ ...next, version: Math.max(next.version, frozen.version + 1) });
  return headWrite(ctx, frozen.id, await ctx.table.put(item, versionIs(frozen)));
}

const versionIs = (head: Head): Condition => equals(attribute.version, head.version);

function changedPaths(before: Head, after: Head): Edit[] {
  // The control block is always written: it stores what `settle` derived from entries that may be about to go.
  const edits = [set(attribute.version, before.version + 1), set(attribute.control, encodeControl(after))];
  if (after.gcFloor !== before.gcFloor) edits.push(set(attribute.gcFloor, after.gcFloor));
  if (after.pending && !before.pending) edits.push(set(attribute.pending, after.pending));
  if (after.format !== before.format) edits.push(set("f", after.format));
  const count = before.tail.length - after.tail.length;
  if (count > 0) {
    edits.push(
      set(attribute.tailStart, after.tailStart),
      { edit: "dropFirst", path: attribute.tail, count },
      { edit: "dropFirst", path: attribute.tokens, count },
    );
  }
  return edits;
}

function headWrite(ctx: Context, id: PartitionId, written: Written): HeadWrite {
  return { applied: written.applied, head: seen(ctx, id, written.item) };
}

function seen(ctx: Context, id: PartitionId, item: Item | undefined): Head {
  if (!item) throw new LogError("UNKNOWN_TOPIC_OR_PARTITION", `topic ${id.topic} has no partition ${id.partition}`);
  const head = decodeHead(item);
  if (ctx.tuning.headCacheMs > 0) ctx.caches.heads.set(item.pk, { value: head, at: ctx.clock.now() });
  return head;
}
