import type { Outcome } from "../../../shared/protocol/claims.ts";
import { lastStableOffset } from "../../../shared/protocol/stability.ts";
import type { Transaction } from "../../../shared/protocol/transaction.ts";
import { describeHead } from "./head-rules.ts";
import type { TrueEntry, TrueLog } from "./true-log.ts";
import { isLive, markerOf, type Part, type TrueTransaction } from "./true-transactions.ts";
import { Violation } from "./violation.ts";

type Serial = Pick<TrueTransaction, "producerId" | "serial">;

export const nameOf = ({ producerId, serial }: Serial): string => `transaction ${serial} of producer ${producerId}`;

/** Its first batch that has been neither cut nor deleted. */
const firstKept = (log: TrueLog, { batches }: TrueTransaction): Part | undefined =>
  batches.find((batch) => isLive(batch) && batch.end > log.head.visibleStart);

/** P7: holds each partition's batches, markers and last stable offset against what the transactions' items decided. */
export class TransactionRules {
  readonly #decisions = new Map<string, Outcome>();

  decisionOf(transaction: Serial): Outcome | undefined {
    return this.#decisions.get(nameOf(transaction));
  }

  onItem({ producerId, ended }: Transaction): void {
    if (!ended) return;
    const transaction = { producerId, serial: ended.serial };
    if ((this.decisionOf(transaction) ?? ended.outcome) !== ended.outcome) {
      throw new Violation("P7", `${nameOf(transaction)} was both committed and aborted`);
    }
    this.#decisions.set(nameOf(transaction), ended.outcome);
  }

  onAppend(log: TrueLog, placed: TrueEntry): void {
    for (const { transaction, offset, outcome } of log.transactions.partsOf(placed)) {
      const broken = (detail: string) =>
        new Violation("P7", `at offset ${offset} of ${log.name}, ${nameOf(transaction)} ${detail}`);
      if (!outcome && markerOf(transaction)) throw broken("has a batch after its marker");
      const hasLostMarker = transaction.markers.some((marker) => marker.placed.isLost);
      if (outcome && outcome !== this.decisionOf(transaction) && !(outcome === "abort" && hasLostMarker)) {
        throw broken(`has the marker ${outcome}, which was not decided`);
      }
      // Readers go by the producer id alone, so they would give both transactions one outcome.
      for (const other of log.transactions.all) {
        const isRival = other !== transaction && other.producerId === transaction.producerId;
        if (isRival && !markerOf(other) && firstKept(log, other)) throw broken(`runs into ${nameOf(other)}`);
      }
    }
  }

  onStep(log: TrueLog): void {
    const { head } = log;
    const stableTo = lastStableOffset(head);
    for (const transaction of stableTo > head.visibleStart ? log.transactions.all : []) {
      if ((markerOf(transaction)?.offset ?? head.hw) < head.hw) continue;
      if ((firstKept(log, transaction)?.offset ?? stableTo) >= stableTo) continue;
      const detail = `the last stable offset, ${stableTo}, has passed ${nameOf(transaction)}, which is undecided`;
      throw new Violation("P7", `${detail}: ${describeHead(head)}`);
    }
  }
}
