import type { Outcome } from "../../../shared/protocol/claims.ts";
import type { TrueEntry } from "./true-log.ts";

/** A transaction's batch, or with `outcome` its marker. */
export type Part = Readonly<{
  transaction: TrueTransaction;
  placed: TrueEntry;
  offset: number;
  end: number;
  outcome: Outcome | undefined;
}>;

/** All that one transaction has ever had in one partition, with what was cut. */
export type TrueTransaction = Readonly<{ producerId: number; serial: number; batches: Part[]; markers: Part[] }>;

export const isLive = ({ placed }: Part): boolean => placed.cutAt === undefined;

/** The marker that ends it in the log as it is now. */
export const markerOf = ({ markers }: TrueTransaction): Part | undefined => markers.find(isLive);

/** Whether `read_committed` shows the records, once the high watermark has passed their marker. */
export const isVisible = (part: Part | undefined): boolean =>
  !part || (!part.outcome && markerOf(part.transaction)?.outcome === "commit");

/** One partition's transactions. */
export class TrueTransactions {
  readonly #byName = new Map<string, TrueTransaction>();
  readonly #parts = new Map<TrueEntry, Part[]>();

  get all(): Iterable<TrueTransaction> {
    return this.#byName.values();
  }

  onAppend(placed: TrueEntry): void {
    for (const claim of placed.entry.claims) {
      if (claim.kind === "token") continue;
      const serial = claim.kind === "marker" ? claim.serial : claim.transaction?.serial;
      if (serial === undefined) continue;
      const name = `${claim.producerId}/${serial}`;
      const transaction = this.#byName.get(name) ?? { producerId: claim.producerId, serial, batches: [], markers: [] };
      const offset = placed.offset + claim.offsetDelta;
      const outcome = claim.kind === "marker" ? claim.outcome : undefined;
      const part = { transaction, placed, offset, end: offset + claim.count, outcome };
      (outcome ? transaction.markers : transaction.batches).push(part);
      this.#byName.set(name, transaction);
      this.#parts.set(placed, [...this.partsOf(placed), part]);
    }
  }

  partsOf(placed: TrueEntry): readonly Part[] {
    return this.#parts.get(placed) ?? [];
  }

  /** Undefined for a record that is in no transaction. */
  partAt(placed: TrueEntry | undefined, offset: number): Part | undefined {
    return placed && this.#parts.get(placed)?.find((part) => part.offset <= offset && offset < part.end);
  }
}
