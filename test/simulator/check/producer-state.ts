import type { SequenceClaim } from "../../../shared/protocol/claims.ts";
import { noSequence, producerClaims } from "../../../shared/protocol/claims.ts";
import { type Head, isComplete, type Replica } from "../../../shared/protocol/head.ts";
import type { Replicas } from "./replicas.ts";
import type { TrueEntry, TrueLog } from "./true-log.ts";
import { Violation } from "./violation.ts";

/** A marker of a later epoch has followed one that `isFenced`, so no retry of it is answered. */
type TrueBatch = {
  readonly claim: SequenceClaim;
  readonly placed: TrueEntry;
  mayBeForgotten: boolean;
  isFenced?: boolean;
};

const offsetOf = ({ claim, placed }: TrueBatch): number => placed.offset + claim.offsetDelta;
const isLive = ({ placed }: TrueBatch): boolean => placed.cutAt === undefined;

/** Holds one partition's sequences, and each replica's producer snapshot, against every batch that entered the log. */
export class ProducerState {
  readonly #log: TrueLog;
  readonly #replicas: Replicas;
  readonly #isInWindow: (placed: TrueEntry) => boolean;
  readonly #batches = new Map<number, TrueBatch[]>();

  constructor(log: TrueLog, replicas: Replicas, isInWindow: (placed: TrueEntry) => boolean) {
    this.#log = log;
    this.#replicas = replicas;
    this.#isInWindow = isInWindow;
  }

  /** Whether the log is excused for not knowing one of this producer's batches in this epoch. */
  mayHaveForgotten(producerId: number, producerEpoch: number): boolean {
    const batches = this.#batches.get(producerId) ?? [];
    return batches.some(({ claim, mayBeForgotten }) => mayBeForgotten && claim.producerEpoch === producerEpoch);
  }

  onAppend(placed: TrueEntry): void {
    for (const claim of producerClaims(placed.entry)) {
      const batches = this.#batches.get(claim.producerId) ?? [];
      if (claim.kind === "marker") {
        for (const batch of batches) batch.isFenced ||= batch.claim.producerEpoch < claim.producerEpoch;
      }
      if (claim.kind === "marker" || claim.firstSequence === noSequence) continue;
      const last = batches.findLast(isLive);
      if (last && !last.mayBeForgotten && this.#isInWindow(last.placed) && !follows(claim, last.claim)) {
        const [before, after] = [last.claim, claim].map((it) => `${it.producerEpoch}/${it.firstSequence}+${it.count}`);
        throw new Violation("sequence", `producer ${claim.producerId} wrote ${after} after ${before}`);
      }
      batches.push({ claim, placed, mayBeForgotten: false });
      this.#batches.set(claim.producerId, batches);
    }
  }

  onStep(before: Head): void {
    const { head } = this.#log;
    // An append leaves the version alone, but may leave the last replica with a snapshot behind.
    const completeIn = (each: Head) => each.replicas.filter((replica) => isComplete(each, replica)).length;
    if (this.#batches.size === 0 || (head.version === before.version && completeIn(head) === completeIn(before)))
      return;
    if (head.hw < before.hw) this.#excuseBelow(Number.POSITIVE_INFINITY);
    this.noteLosses();
    for (const replica of head.replicas) {
      const isNew = replica.manifest !== null && !before.replicas.some((was) => was.manifest === replica.manifest);
      if (isNew) this.#checkSnapshot(replica);
    }
  }

  /** State may be lost where the log's start has passed a replica's snapshot, or no complete replica has one left. */
  noteLosses(): void {
    const log = this.#log;
    if (this.#batches.size === 0) return;
    const states = log.head.replicas.map((replica) => ({ replica, ...this.#replicas.producerState(log, replica) }));
    for (const { replica, end, isManifestDamaged } of states) {
      if (end < replica.sealedEnd || isManifestDamaged) this.#excuseBelow(log.head.logStart);
    }
    const lost = states.filter(({ isDamaged }) => isDamaged);
    if (states.some(({ replica, exists, isDamaged }) => exists && !isDamaged && isComplete(log.head, replica))) return;
    for (const { end } of lost) this.#excuseBelow(end);
  }

  #excuseBelow(offset: number): void {
    for (const batches of this.#batches.values()) {
      for (const batch of batches) batch.mayBeForgotten ||= offsetOf(batch) < offset;
    }
  }

  #checkSnapshot(replica: Replica): void {
    const { end, read } = this.#replicas.producerState(this.#log, replica);
    const stored = read();
    const name = `the snapshot of ${this.#log.name} on broker ${replica.broker}`;
    for (const [id, all] of this.#batches) {
      const batches = all.filter((batch) => isLive(batch) && offsetOf(batch) < end);
      const kept = stored.get(id)?.batches ?? [];
      const untrue = kept.find(
        ({ offset, firstSequence }) =>
          !batches.some((batch) => offsetOf(batch) === offset && batch.claim.firstSequence === firstSequence),
      );
      if (untrue) throw new Violation("snapshot", `${name} has a batch of producer ${id} at ${untrue.offset}`);
      const epoch = batches.at(-1)?.claim.producerEpoch;
      const missing = batches
        .slice(-5)
        .filter(({ claim, placed, mayBeForgotten, isFenced }) => {
          return claim.producerEpoch === epoch && !mayBeForgotten && !isFenced && this.#isInWindow(placed);
        })
        .find((batch) => !kept.some(({ offset }) => offset === offsetOf(batch)));
      if (missing) throw new Violation("snapshot", `${name} lacks the batch of producer ${id} at ${offsetOf(missing)}`);
    }
  }
}

function follows(claim: SequenceClaim, last: SequenceClaim): boolean {
  if (claim.producerEpoch !== last.producerEpoch)
    return claim.producerEpoch > last.producerEpoch && !claim.firstSequence;
  return claim.firstSequence === (last.firstSequence + last.count) % 2 ** 31;
}
