import { LogError, partitionOffline } from "../errors.ts";
import type { Claim, Sequence } from "./claims.ts";
import type { Head } from "./head.ts";
import { keyReused, type ProduceRequest, refusalOf, type TokenLookup } from "./produce.ts";
import { checkSequence, hasExpired, type Producer, type ProducerLimits, withBatch } from "./producers.ts";

export type Verdict = Readonly<
  /** With `isFirst` the log knows nothing of the batch's producer, so any sequence has passed. */
  | { kind: "new"; isFirst: boolean }
  | { kind: "duplicate"; offset: number; count: number }
  | { kind: "refused"; error: LogError }
  /** It depends on a batch that has been admitted and is not in the log yet. */
  | { kind: "undecided" }
>;

/** What is known of the log that one head describes. */
export type JudgedLog = Readonly<{
  head: Head;
  /** As of the head's log end. */
  producers: ReadonlyMap<number, Producer>;
  now: number;
  limits: ProducerLimits;
}>;

const undecided = { kind: "undecided" } as const;
const refused = (error: LogError): Verdict => ({ kind: "refused", error });

/**
 * Judges batches against one head, as if those that it has admitted so far followed the log's end. Within an epoch a
 * log only grows, so the verdicts hold for an append that requires the same epoch and the same end.
 */
export class Judge {
  readonly #log: JudgedLog;
  readonly #tokens = new Set<string>();
  readonly #producers = new Map<number, Producer>();
  #end: number;

  constructor(log: JudgedLog) {
    this.#log = log;
    this.#end = log.head.logEnd;
  }

  /** A retry is recognised before anything is refused, so that a stored batch is always told its offsets. */
  judge(request: ProduceRequest, lookup: TokenLookup, mayBeWritten: boolean): Verdict {
    const { head } = this.#log;
    const { token, sequence, payload, acks, expectedOffset } = request;
    if (lookup.kind === "found") {
      const { offset, count, digest } = lookup.at;
      return digest === payload.digest ? { kind: "duplicate", offset, count } : refused(keyReused(head, lookup.at));
    }
    if (token !== undefined && this.#tokens.has(token)) return undecided;
    const verdict = sequence ? this.#judgeSequence(sequence, payload.count) : { kind: "new" as const, isFirst: false };
    if (verdict.kind === "duplicate" || verdict.kind === "undecided") return verdict;

    if (head.leader === null) return refused(partitionOffline());
    const isExpected = expectedOffset === undefined || expectedOffset === this.#end;
    if (!isExpected && expectedOffset >= head.logEnd && expectedOffset < this.#end) return undecided;
    const error = refusalOf(head, { acks, mayBeWritten, expectedOffset: isExpected ? undefined : expectedOffset });
    return error ? refused(error) : verdict;
  }

  /** Puts the batch after those admitted before it. Gives its claim, if it needs one. */
  admit({ token, sequence, payload: { count, digest } }: ProduceRequest): Claim | undefined {
    const offset = this.#end;
    const span = { offsetDelta: offset - this.#log.head.logEnd, count };
    this.#end += count;
    if (sequence) {
      const producer = withBatch(this.#producerOf(sequence), sequence, { offset, count }, this.#log.now);
      this.#producers.set(sequence.producerId, producer);
      return { kind: "sequence", ...span, ...sequence };
    }
    if (token === undefined) return undefined;
    this.#tokens.add(token);
    return { kind: "token", ...span, token, digest };
  }

  #judgeSequence(sequence: Sequence, count: number): Verdict {
    const { producerId, producerEpoch, firstSequence } = sequence;
    const check = checkSequence(this.#producerOf(sequence), sequence, count);
    if (check.kind === "next" || check.kind === "unknownProducer") {
      return { kind: "new", isFirst: check.kind === "unknownProducer" };
    }
    if (this.#producers.has(producerId)) return undecided;
    if (check.kind === "duplicate") return { kind: "duplicate", offset: check.offset, count };
    if (check.kind === "outOfOrder") {
      const detail = `producer ${producerId} sent sequence ${firstSequence}, where ${check.expected} comes next`;
      return refused(new LogError("OUT_OF_ORDER_SEQUENCE_NUMBER", detail));
    }
    return refused(new LogError("INVALID_PRODUCER_EPOCH", `producer ${producerId} has an epoch above ${producerEpoch}`));
  }

  #producerOf({ producerId }: Sequence): Producer | undefined {
    const { producers, now, limits } = this.#log;
    const producer = this.#producers.get(producerId) ?? producers.get(producerId);
    return producer && !hasExpired(producer, now, limits) ? producer : undefined;
  }
}
