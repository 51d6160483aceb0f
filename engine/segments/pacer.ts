import type { Clock } from "../../shared/clock.ts";
import type { Batch } from "../../shared/kafka/record.ts";
import { sleep } from "../../shared/waiting.ts";

/** Each is some milliseconds of decoding. */
const recordsPerTurn = 5_000;
const bytesPerTurn = 512 * 1024;

/** Breaks up a long loop over batches, so that a process which also serves requests goes on answering them. */
export class Pacer {
  readonly #clock: Clock;
  #turnsUsed = 0;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  /** Lets the event loop run, if the batches since it last did add up to a turn. */
  async after(batch: Batch): Promise<void> {
    this.#turnsUsed += batch.count / recordsPerTurn + batch.bytes.length / bytesPerTurn;
    if (this.#turnsUsed < 1) return;
    this.#turnsUsed = 0;
    await sleep(this.#clock, 0);
  }
}
