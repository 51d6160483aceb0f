import { LRUCache } from "lru-cache";
import type { Clock } from "../../../shared/clock.ts";
import type { LogError } from "../../../shared/errors.ts";
import type { Sequence } from "../../../shared/protocol/claims.ts";
import type { Verdict } from "../../../shared/protocol/judge.ts";
import { comesAfter } from "../../../shared/protocol/producers.ts";

type Failure = Sequence & Readonly<{ error: LogError; at: number }>;

const producersMax = 10_000;
/** Longer than a client takes to hear of a failure and send the batch again. */
const rememberedMs = 30_000;

/**
 * When a producer's batch fails, its next few are already on their way. Judged by the log alone they would get a
 * sequence error, or pass as a new producer's ahead of the retry. So they get the first one's error, and are sent again.
 */
export class FailedProducers {
  readonly #clock: Clock;
  readonly #failures = new LRUCache<number, Failure>({ maxSize: producersMax, sizeCalculation: () => 1 });

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  get size(): number {
    return this.#failures.size;
  }

  /** Keeps the earliest batch that failed, in whatever order the failures come. */
  note(sequence: Sequence, error: LogError): void {
    if (sequence.producerEpoch < (this.#failures.get(sequence.producerId)?.producerEpoch ?? 0)) return;
    const known = this.#failureOf(sequence);
    const earliest = known && comesAfter(sequence, known) ? known : sequence;
    // A failure that was only passed on renews nothing, so a true gap is reported in the end.
    const at = known?.error === error ? known.at : this.#clock.now();
    // Until its stack is read, an error holds on to the objects that were in it, and so to their records.
    void error.stack;
    this.#failures.set(sequence.producerId, { ...earliest, error, at });
    this.#dropExpired();
  }

  /** The arrival of the retry ends nothing: it may fail too, and later batches may be waiting to be judged before it. */
  overrule(sequence: Sequence | undefined, verdict: Verdict): Verdict {
    const leavesGap =
      verdict.kind === "new"
        ? verdict.isFirst
        : verdict.kind === "refused" && verdict.error.code === "OUT_OF_ORDER_SEQUENCE_NUMBER";
    const failure = sequence && leavesGap ? this.#failureOf(sequence) : undefined;
    return sequence && failure && comesAfter(sequence, failure) ? { kind: "refused", error: failure.error } : verdict;
  }

  #failureOf({ producerId, producerEpoch }: Sequence): Failure | undefined {
    const failure = this.#failures.get(producerId);
    return failure?.producerEpoch === producerEpoch && this.#isRecent(failure) ? failure : undefined;
  }

  #isRecent({ at }: Failure): boolean {
    return this.#clock.now() - at < rememberedMs;
  }

  #dropExpired(): void {
    const expired: number[] = [];
    for (const failure of this.#failures.rvalues()) {
      if (!failure || this.#isRecent(failure)) break;
      expired.push(failure.producerId);
    }
    for (const producerId of expired) this.#failures.delete(producerId);
  }
}
