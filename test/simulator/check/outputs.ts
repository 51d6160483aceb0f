import { historyPk } from "../../../shared/store/table/history.ts";
import type { Cluster } from "../kernel/cluster.ts";
import type { Checker } from "./checker.ts";
import { appearancesOf, type Value } from "./history.ts";
import type { TrueLog } from "./true-log.ts";
import { isLive, isVisible, markerOf, type Part } from "./true-transactions.ts";
import { Violation } from "./violation.ts";

/** `mayRepeat` tells whether the log is excused for taking a retry of it for a new batch. */
export type Output = { readonly log: TrueLog; readonly value: Value; mayRepeat?: () => boolean };

export type Input = Readonly<{ log: TrueLog; offset: number }>;

/** A transaction as its client knows it. */
export type Sent = {
  readonly inputs: readonly Input[];
  readonly outputs: readonly Output[];
  told: "committed" | "aborted" | "nothing";
};

type Placing = Readonly<{ log: TrueLog; part: Part }>;

/** Either the records themselves, or the marker of records that have stayed. */
const wasCutUncleanly = (part: Part): boolean =>
  (isLive(part) ? part.transaction.markers : [part]).some(({ placed }) => placed.isLost);

/** Holds what the logs show in the end against what each transaction's client sent and was told. */
export class Outputs {
  readonly sent: Sent[] = [];
  readonly #cluster: Cluster;
  readonly #checker: Checker;

  constructor(cluster: Cluster, checker: Checker) {
    this.#cluster = cluster;
    this.#checker = checker;
  }

  /** Called once every transaction has ended. `consumedTo` is the group's offset in each partition of the input. */
  check(consumedTo: ReadonlyMap<TrueLog, number>): void {
    const fates = this.sent.map((sent) => ({ inputs: sent.inputs, isCommitted: this.#checkWhole(sent) }));
    for (const [log, end] of consumedTo) {
      for (let offset = 0; offset < log.head.hw; offset++) {
        const takers = fates.filter(({ inputs }) => inputs.some((it) => it.log === log && it.offset === offset));
        const isShown = isVisible(log.partAt(offset));
        const input = `offset ${offset} of ${log.name}, where the group is at ${end},`;
        if (!isShown && takers.length > 0) throw new Violation("aborted read", `${input} was processed`);
        const wanted = isShown && offset < end ? 1 : 0;
        const times = takers.filter(({ isCommitted }) => isCommitted).length;
        if (times > wanted) throw new Violation("doubled output", `${input} has ${times} committed outputs`);
        if (times < wanted && takers.every(({ isCommitted }) => isCommitted !== undefined)) {
          throw new Violation("lost output", `${input} has no committed output`);
        }
      }
    }
  }

  /** Gives whether the transaction committed, or undefined if the logs no longer tell. */
  #checkWhole({ outputs, told }: Sent): boolean | undefined {
    const name = `the transaction with the values ${outputs.map(({ value }) => value.serial)}`;
    const placed = outputs.map((output) => {
      const placings = this.#placingsOf(output);
      const shown = placings.filter(({ part }) => isLive(part) && isVisible(part)).length;
      const isGone = this.#checker.logs.some(({ id, deleted }) => deleted && id.topic === output.log.id.topic);
      return { serial: output.value.serial, placings, shown, isGone, isSure: output.mayRepeat?.() !== true };
    });
    const sure = placed.filter(({ isSure }) => isSure);
    const isDecided = ({ part }: Placing) => this.#checker.transactions.decisionOf(part.transaction) === "commit";
    const doubled = sure.find(({ shown }) => shown > 1);
    if (doubled) throw new Violation("doubled output", `value ${doubled.serial} was committed ${doubled.shown} times`);
    if (told !== "committed" && !sure.some(({ placings }) => placings.some(isDecided))) {
      return told === "aborted" || sure.some(({ isGone }) => !isGone) ? false : undefined;
    }
    if (told === "aborted") throw new Violation("aborted read", `${name} committed, and its client was told otherwise`);
    for (const { serial, placings } of placed.filter(({ shown, isGone }) => shown === 0 && !isGone)) {
      const cut = placings.filter(isDecided).find(({ part }) => wasCutUncleanly(part));
      if (!cut) throw new Violation("torn transaction", `${name} committed without value ${serial}`);
      this.#checkReported(cut, name);
      this.#cluster.count("transaction torn");
    }
    return true;
  }

  /** A record that was sent by its topic's name may have gone to a later topic of that name. */
  #placingsOf({ log: { id }, value }: Output): Placing[] {
    return this.#checker.logs
      .filter((log) => log.id.topic === id.topic)
      .flatMap((log) =>
        appearancesOf({ log, values: [value] }).map(({ placed, offset }) => {
          const part = log.transactions.partAt(placed, offset);
          if (!part)
            throw new Violation("P7", `value ${value.serial} is in no transaction at ${offset} of ${log.name}`);
          return { log, part };
        }),
      );
  }

  /** Either the election that cut its records says so, or the abort that took the place of its marker. */
  #checkReported({ log, part }: Placing, name: string): void {
    // Records that have all been deleted need no other marker, and then only the election tells of the one that it cut.
    const isUnmarked = isLive(part) && !markerOf(part.transaction) && part.end <= log.head.visibleStart;
    const lost = isUnmarked ? part.transaction.markers.find(({ placed }) => placed.isLost) : part;
    const cut = log.cuts.find(({ at }) => at === lost?.placed.cutAt);
    const subject = cut ? `from offset ${cut.offset}` : `producer ${part.transaction.producerId}`;
    const events = this.#cluster.table.items(historyPk(log.id)).filter(({ type }) => type === "transaction");
    const tells = (reason: string) => reason.includes("torn") && reason.includes(subject);
    if (events.some(({ reason }) => tells(String(reason)))) return;
    const loss = cut ? "its records" : "its commit marker";
    throw new Violation("torn transaction", `${name} lost ${loss} in ${log.name}, and no event says so`);
  }
}
