import { mapLimited } from "../../shared/concurrency.ts";
import { type Context, objectsOf } from "../../shared/ports/context.ts";
import {
  type BrokerId,
  type Head,
  type PartitionId,
  type PlacedEntry,
  type Replica,
  replicaOn,
  timeOfObject,
} from "../../shared/protocol/head.ts";
import { raiseFloor } from "../../shared/protocol/transitions.ts";
import { copyOutOfPack } from "../../shared/store/objects/active.ts";
import { packKey, packsFolder, parsePackKey } from "../../shared/store/objects/object-keys.ts";
import { type PackedSlice, readPackHeader } from "../../shared/store/objects/packs.ts";
import { allowedFormat } from "../../shared/store/table/cluster-format.ts";
import { findHead, transition } from "../../shared/store/table/heads.ts";
import { readPackPlan, revisePackPlan } from "../../shared/store/table/pack-plan.ts";
import { entriesBetween, StaleHead } from "../../shared/store/table/pages.ts";
import { allTopics } from "../../shared/store/table/topics.ts";
import { attempt, StoreError } from "../../shared/store-error.ts";
import type { Deadline } from "../../shared/waiting.ts";
import { holdOn } from "./collect-objects.ts";

type Partition = Pick<PartitionId, "topicId" | "partition">;

/** The entries of a replica that lie in packs, by pack. With `isWhole` false, there may be more. */
type References = Readonly<{
  head: Head;
  replica: Replica;
  entries: ReadonlyMap<string, PlacedEntry>;
  isWhole: boolean;
}>;

const packsAtOnce = 32;
const partitionsAtOnce = 16;
/** Bounds the time and memory that one replica takes. Only one that has been away for hours has more. */
const entriesMax = 100_000;
/** A pack that never entered the log leaves no trace in the table, so even an idle log is listed now and then. */
const idleIntervals = 24;

/** Deletes the packs that no replica needs any more, if that is due, and plans the next time. */
export async function collectPacksIfDue(ctx: Context, deadline: Deadline): Promise<void> {
  const plan = await readPackPlan(ctx);
  const startedAt = ctx.clock.now();
  if (plan.dueAt > startedAt || (await allowedFormat(ctx)) < 2) return;
  const { collectAfterMs } = ctx.tuning;
  // This keeps other sweeps away, and has the pass repeated if this function dies.
  const claimedUntil = startedAt + collectAfterMs;
  await revisePackPlan(ctx, (current) => ({ ...current, dueAt: claimedUntil, isWanted: false }));
  // A pass that was resumed has not seen what its earlier parts kept.
  let [resume, keptAny] = [plan.resume, plan.resume !== null];
  const headers = new Map<string, readonly PackedSlice[]>();
  let overdue = 0;
  const brokers = [...ctx.brokers.keys()].sort((a, b) => a - b).filter((id) => id >= (plan.resume?.broker ?? 0));
  for (const broker of brokers) {
    const from = broker === plan.resume?.broker ? plan.resume.cursor : null;
    const run = new PackCollection(ctx, broker, startedAt - collectAfterMs, headers);
    const cursor = await attempt(run.collect(from ?? undefined, deadline));
    keptAny ||= cursor instanceof StoreError || run.keptAny;
    overdue += run.overdue;
    resume = typeof cursor === "string" ? { broker, cursor } : null;
    const next = brokers[brokers.indexOf(broker) + 1];
    if (!resume && deadline.passed && next !== undefined) resume = { broker: next, cursor: null };
    if (resume) break;
  }
  if (overdue > 0) ctx.telemetry.metric("OverduePacks", overdue);
  await revisePackPlan(ctx, ({ isWanted }) => {
    const idleUntil = startedAt + collectAfterMs * idleIntervals;
    return { dueAt: resume ? startedAt : keptAny || isWanted ? claimedUntil : idleUntil, resume, isWanted: false };
  });
}

/** One pass over one broker's packs. */
class PackCollection {
  keptAny = false;
  /** Packs that should have been emptied by now, and could not be. */
  overdue = 0;
  readonly #ctx: Context;
  readonly #broker: BrokerId;
  /** Only packs this old are looked at, and each of their partitions' floors is raised to here. */
  readonly #floor: number;
  /** A pack's bytes are equal on every broker, so its header is read once. */
  readonly #headers: Map<string, readonly PackedSlice[]>;
  readonly #references = new Map<string, Promise<References | undefined>>();

  constructor(ctx: Context, broker: BrokerId, floor: number, headers: Map<string, readonly PackedSlice[]>) {
    this.#ctx = ctx;
    this.#broker = broker;
    this.#floor = floor;
    this.#headers = headers;
  }

  /** Gives the listing's cursor if the deadline came first. */
  async collect(from: string | undefined, deadline: Deadline): Promise<string | undefined> {
    const objects = objectsOf(this.#ctx, this.#broker);
    let cursor = from;
    do {
      const page = await objects.list(packsFolder, cursor);
      const listed = page.keys.flatMap((key) => parsePackKey(key) ?? []);
      const heldUntil = listed.length > 0 ? await holdOn(this.#ctx, this.#broker) : 0;
      const old = listed.filter((id) => timeOfObject(id) > heldUntil && timeOfObject(id) <= this.#floor);
      const areFree = await mapLimited(old, packsAtOnce, (id) => attempt(this.#release(id)));
      const garbage = old.filter((_, index) => areFree[index] === true);
      if (garbage.length > 0) await objects.delete(garbage.map(packKey));
      this.overdue += old.filter((id, index) => areFree[index] !== true && this.#isOverdue(id)).length;
      this.keptAny ||= listed.filter((id) => timeOfObject(id) > heldUntil).length > garbage.length;
      cursor = page.cursor;
    } while (cursor !== undefined && !deadline.passed);
    return cursor;
  }

  /**
   * Whether the pack may go. One that has been needed for too long is emptied into each replica's own objects, so
   * that one stuck partition does not keep the bytes of others, deleted topics' among them.
   */
  async #release(id: string): Promise<boolean> {
    const ctx = this.#ctx;
    const slices = await this.#slicesOf(id);
    const isOverdue = this.#isOverdue(id);
    // Without a header, any partition may have a slice in it. Reading every head is worth it only once.
    if (!slices && !isOverdue) return false;
    const partitions: readonly (Partition & Partial<PackedSlice>)[] = slices ?? (await everyPartition(ctx));
    const areFree = await mapLimited(partitions, partitionsAtOnce, async (partition) => {
      const references = await this.#referencesOf(partition);
      const entry = references?.entries.get(id);
      if (!references || (!entry && references.isWhole)) return true;
      const { position = undefined, length } = entry
        ? { position: entry.position ?? 0, length: entry.bytes }
        : partition;
      if (!isOverdue || position === undefined || length === undefined) return false;
      await copyOutOfPack({ ctx, ...references }, id, { start: position, end: position + length });
      return true;
    });
    return areFree.every(Boolean);
  }

  #isOverdue(id: string): boolean {
    return timeOfObject(id) <= this.#floor - this.#ctx.tuning.emptyPacksAfterMs;
  }

  async #slicesOf(id: string): Promise<readonly PackedSlice[] | undefined> {
    const others = [...this.#ctx.brokers.keys()].filter((broker) => broker !== this.#broker);
    for (const broker of this.#headers.has(id) ? [] : [this.#broker, ...others]) {
      const slices = await readPackHeader(objectsOf(this.#ctx, broker), id);
      if (!slices) continue;
      this.#headers.set(id, slices);
      break;
    }
    return this.#headers.get(id);
  }

  #referencesOf({ topicId, partition }: Partition): Promise<References | undefined> {
    const name = `${topicId}/${partition}`;
    const references = this.#references.get(name) ?? this.#readReferences({ topic: topicId, topicId, partition });
    this.#references.set(name, references);
    return references;
  }

  /** Undefined for a deleted topic, and for a broker that is not a replica: neither needs any pack. */
  async #readReferences(id: PartitionId): Promise<References | undefined> {
    const found = await findHead(this.#ctx, id);
    if (!found) return undefined;
    // First the floor, and then the head that it gives: otherwise a frozen process could still append a slice.
    const { head } = await transition(this.#ctx, found, raiseFloor(this.#floor));
    if (head.gcFloor < this.#floor) throw new StoreError("unknown", "the GC floor could not be raised");
    const replica = replicaOn(head, this.#broker);
    if (!replica) return undefined;
    const entries = new Map<string, PlacedEntry>();
    let read = 0;
    try {
      // To the log's end, not the replica's: a copy may be stored and not yet recorded.
      for await (const entry of entriesBetween(this.#ctx, head, replica.sealedEnd, head.logEnd)) {
        if (entry.position !== null) entries.set(entry.objectId, entry);
        if (++read > entriesMax) return { head, replica, entries, isWhole: false };
      }
    } catch (error) {
      if (!(error instanceof StaleHead)) throw error;
      return { head, replica, entries, isWhole: false };
    }
    return { head, replica, entries, isWhole: true };
  }
}

async function everyPartition(ctx: Context): Promise<Partition[]> {
  return (await allTopics(ctx)).flatMap(({ id: topicId, partitionCount }) =>
    Array.from({ length: partitionCount }, (_, partition) => ({ topicId, partition })),
  );
}
