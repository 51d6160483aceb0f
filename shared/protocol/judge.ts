import { asLogError, LogError, partitionOffline } from "../errors.ts";
import { type Claim, type Marker, noSequence, type Sequence } from "./claims.ts";
import { epochAt } from "./epoch-history.ts";
import type { Head } from "./head.ts";
import { keyReused, type ProduceRequest, refusalOf, type TokenLookup } from "./produce.ts";
import { checkSequence, hasExpired, type Producer, type ProducerLimits, withBatch } from "./producers.ts";
import { foldClaim, type OpenTransaction, type OpenTransactions, type Stability, stabilityAfter } from "./stability.ts";
import {
  checkProducer,
  deadlineOf,
  hasMarked,
  hasPartition,
  invalidState,
  outcomeOf,
  type Transaction,
} from "./transaction.ts";

export type Verdict = Readonly<
  /** With `isFirst` the log knows nothing of the batch's producer, so any sequence has passed. */
  | { kind: "new"; isFirst: boolean }
  | { kind: "duplicate"; offset: number; count: number }
  | { kind: "refused"; error: LogError }
  /** It depends on a batch that has been admitted and is not in the log yet. */
  | { kind: "undecided" }
  /** A marker whose transaction somebody else has finished. */
  | { kind: "obsolete" }
  /** An earlier transaction of this producer has lost its marker, and must get this one first. */
  | { kind: "heal"; marker: Marker }
>;

/** What is known of the log that one head describes. */
export type JudgedLog = Readonly<{
  head: Head;
  /** As of the head's log end. */
  producers: ReadonlyMap<number, Producer>;
  open: ReadonlyMap<number, OpenTransaction>;
  now: number;
  limits: ProducerLimits;
}>;

/** What has been read for one batch, after the head that it is judged against. */
export type Evidence = Readonly<{
  lookup: TokenLookup;
  /** Its transaction's item, if `needsItem`. Its producer must have no claim past the head that was read before it. */
  item?: Transaction | undefined;
  mayBeWritten: boolean;
}>;

const undecided = { kind: "undecided" } as const;
const isNew = { kind: "new", isFirst: false } as const;
const refused = (error: LogError): Verdict => ({ kind: "refused", error });

/** Only a later batch of a transaction needs no item: the marker that ends it would have closed it here. */
export function needsItem({ head, open }: Pick<JudgedLog, "head" | "open">, request: ProduceRequest): boolean {
  const { marker, transaction, sequence } = request;
  if (marker) return true;
  if (!transaction || !sequence) return false;
  const opened = open.get(sequence.producerId);
  if (transaction.serial !== undefined || opened?.producerEpoch !== sequence.producerEpoch) return true;
  // An unclean election since then may have removed that marker.
  return epochAt(head, opened.firstOffset) !== head.leaderEpoch;
}

/** With the outcome that the item still tells, or else as an abort. */
export function healingMarker(
  { producerId, producerEpoch, serial }: OpenTransaction,
  item: Transaction | undefined,
): Marker {
  return { producerId, producerEpoch, serial, outcome: outcomeOf(item, serial) ?? "abort" };
}

/**
 * Judges batches against one head, as if those that it has admitted so far followed the log's end. Within an epoch a
 * log only grows, so the verdicts hold for an append that requires the same epoch and the same end.
 */
export class Judge {
  /** Of the batches admitted so far. */
  readonly claims: Claim[] = [];
  readonly #log: JudgedLog;
  readonly #tokens = new Set<string>();
  readonly #producers = new Map<number, Producer>();
  /** Set once an admitted batch has opened, continued or ended a transaction. */
  #open: OpenTransactions | undefined;
  #end: number;

  constructor(log: JudgedLog) {
    this.#log = log;
    this.#end = log.head.logEnd;
  }

  /** What the append must store beside the admitted batches, if any of them is part of a transaction. */
  get stability(): Stability | undefined {
    return this.#open && stabilityAfter(this.#log.head, this.claims, this.#open);
  }

  /** A retry is recognised before anything is refused, so that a stored batch is always told its offsets. */
  judge(request: ProduceRequest, { lookup, item, mayBeWritten }: Evidence): Verdict {
    const { head } = this.#log;
    const { token, sequence, marker, payload, acks, expectedOffset } = request;
    if (lookup.kind === "found") {
      const { offset, count, digest } = lookup.at;
      return digest === payload.digest ? { kind: "duplicate", offset, count } : refused(keyReused(head, lookup.at));
    }
    if (token !== undefined && this.#tokens.has(token)) return undecided;
    const verdict = marker
      ? this.#judgeMarker(marker, item)
      : sequence
        ? this.#judgeSequence(request, sequence, item)
        : isNew;
    if (verdict.kind === "duplicate" || verdict.kind === "undecided" || verdict.kind === "obsolete") return verdict;

    if (head.leader === null) return refused(partitionOffline());
    const isExpected = expectedOffset === undefined || expectedOffset === this.#end;
    if (!isExpected && expectedOffset >= head.logEnd && expectedOffset < this.#end) return undecided;
    const error = refusalOf(head, { acks, mayBeWritten, expectedOffset: isExpected ? undefined : expectedOffset });
    return error ? refused(error) : verdict;
  }

  /** Puts the batch after those admitted before it. */
  admit(request: ProduceRequest, { item }: Pick<Evidence, "item">): void {
    const claim = this.#claimOf(request, item);
    if (claim?.kind === "token") this.#tokens.add(claim.token);
    if (claim?.kind === "sequence" && claim.firstSequence !== noSequence) {
      const at = { offset: this.#end, count: claim.count };
      this.#producers.set(claim.producerId, withBatch(this.#producerOf(claim), claim, at, this.#log.now));
    }
    if (claim && (request.marker || request.transaction)) {
      this.#open ??= new Map(this.#log.open);
      foldClaim(this.#open, claim);
    }
    if (claim) this.claims.push(claim);
    this.#end += request.payload.count;
  }

  #claimOf(
    { token, sequence, transaction, marker, payload }: ProduceRequest,
    item: Transaction | undefined,
  ): Claim | undefined {
    const span = { offsetDelta: this.#end - this.#log.head.logEnd, count: payload.count };
    const opened = this.#openOf((marker ?? sequence)?.producerId);
    if (marker) {
      const { producerId, producerEpoch, serial, outcome } = marker;
      return {
        kind: "marker",
        ...span,
        producerId,
        producerEpoch,
        serial,
        outcome,
        firstOffset: opened?.firstOffset ?? null,
      };
    }
    if (!sequence) return token === undefined ? undefined : { kind: "token", ...span, token, digest: payload.digest };
    if (!transaction) return { kind: "sequence", ...span, ...sequence };
    const { serial, firstOffset, deadline } = opened ?? {
      serial: item?.serial ?? 0,
      firstOffset: this.#end,
      deadline: item ? deadlineOf(item) : 0,
    };
    return { kind: "sequence", ...span, ...sequence, transaction: { serial, firstOffset, deadline } };
  }

  #judgeMarker(marker: NonNullable<ProduceRequest["marker"]>, item: Transaction | undefined): Verdict {
    const { id } = this.#log.head;
    const opened = this.#openOf(marker.producerId);
    if (marker.heals) {
      return opened?.serial === marker.serial && hasMarked(item, marker.serial, id) ? isNew : { kind: "obsolete" };
    }
    const isStillEnding = item?.serial === marker.serial && item.state === "ending" && hasPartition(item, id);
    if (!isStillEnding) return { kind: "obsolete" };
    const logged = this.#log.open.get(marker.producerId);
    return logged && logged.serial !== marker.serial ? { kind: "heal", marker: healingMarker(logged, item) } : isNew;
  }

  #judgeSequence(request: ProduceRequest, sequence: Sequence, item: Transaction | undefined): Verdict {
    const { producerId, producerEpoch, firstSequence } = sequence;
    const { count } = request.payload;
    const check = checkSequence(firstSequence === noSequence ? undefined : this.#producerOf(sequence), sequence, count);
    const passes = check.kind === "next" || check.kind === "unknownProducer";
    if (!passes && this.#producers.has(producerId)) return undecided;
    if (check.kind === "duplicate") return { kind: "duplicate", offset: check.offset, count };
    if (check.kind === "staleEpoch") {
      return refused(
        new LogError("INVALID_PRODUCER_EPOCH", `producer ${producerId} has an epoch above ${producerEpoch}`),
      );
    }
    const objection = this.#judgeTransaction(request, sequence, item);
    if (objection) return objection;
    if (check.kind !== "outOfOrder")
      return { kind: "new", isFirst: check.kind === "unknownProducer" && firstSequence !== noSequence };
    const detail = `producer ${producerId} sent sequence ${firstSequence}, where ${check.expected} comes next`;
    return refused(new LogError("OUT_OF_ORDER_SEQUENCE_NUMBER", detail));
  }

  /** Undefined if the batch may enter the log as far as transactions are concerned. */
  #judgeTransaction(request: ProduceRequest, sequence: Sequence, item: Transaction | undefined): Verdict | undefined {
    const { producerId, producerEpoch: epoch } = sequence;
    const { transaction } = request;
    const opened = this.#log.open.get(producerId);
    if (!transaction) {
      const detail = `producer ${producerId} has a transaction open here, and this batch is not part of it`;
      return this.#openOf(producerId) && refused(new LogError("INVALID_TXN_STATE", detail));
    }
    if (!needsItem(this.#log, request)) return undefined;
    if (opened && hasMarked(item, opened.serial, request.id))
      return { kind: "heal", marker: healingMarker(opened, item) };
    try {
      const current = checkProducer(item, { name: transaction.name, producerId, epoch });
      const isOpen = current.state === "open" && current.serial === (transaction.serial ?? current.serial);
      if (!isOpen) return refused(invalidState(current, "is not open"));
      return hasPartition(current, request.id)
        ? undefined
        : refused(invalidState(current, "has not added this partition"));
    } catch (error) {
      return refused(asLogError(error));
    }
  }

  #openOf(producerId: number | undefined): OpenTransaction | undefined {
    return producerId === undefined ? undefined : (this.#open ?? this.#log.open).get(producerId);
  }

  #producerOf({ producerId }: Sequence): Producer | undefined {
    const { producers, now, limits } = this.#log;
    const producer = this.#producers.get(producerId) ?? producers.get(producerId);
    return producer && !hasExpired(producer, now, limits) ? producer : undefined;
  }
}
