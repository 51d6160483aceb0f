import { LogError } from "./errors.ts";

/** One request's part of a budget. */
export interface Lease {
  /** Counts more bytes. Past the budget it throws THROTTLED, and gives back all that it held. */
  add(bytes: number): void;
  /** Safe to call twice. */
  release(): void;
}

/**
 * Bounds the memory that the requests in flight hold in a long-lived process. A request may grow while the others
 * hold less than the budget, so none is too large to be served, and the total passes the budget by at most one.
 */
export class WorkBudget {
  readonly #bytesMax: number;
  #heldBytes = 0;

  constructor(bytesMax: number) {
    this.#bytesMax = bytesMax;
  }

  get heldBytes(): number {
    return this.#heldBytes;
  }

  lease(): Lease {
    let ownBytes = 0;
    const release = () => {
      this.#heldBytes -= ownBytes;
      ownBytes = 0;
    };
    const add = (bytes: number) => {
      if (this.#heldBytes - ownBytes >= this.#bytesMax) {
        release();
        throw new LogError("THROTTLED", "Other requests hold all of the server's memory for work in flight; try again");
      }
      ownBytes += bytes;
      this.#heldBytes += bytes;
    };
    return { add, release };
  }
}

/** A body is held as it arrived, as the batch made of it, and as what is being written to the replicas. */
export const memoryOfBody = (bytes: number): number => 3 * bytes;

/** About what the objects of one decoded record, or of one header, take beside their content. */
const decodedBytes = 200;

export function memoryOfRecords(records: readonly Readonly<{ headers: readonly unknown[] }>[]): number {
  return records.reduce((sum, { headers }) => sum + decodedBytes * (2 + headers.length), 0);
}
