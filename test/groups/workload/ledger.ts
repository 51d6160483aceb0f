import type { ItemChange } from "../../../local/table/writes.ts";
import type { LogRecord } from "../../../shared/kafka/record.ts";
import type { Item, Key } from "../../../shared/ports/table.ts";
import type { Cursor } from "../../../shared/protocol/groups/cursor.ts";
import type { PartitionId } from "../../../shared/protocol/head.ts";
import { isCompacted } from "../../../shared/protocol/topic.ts";
import { cursorKey } from "../../../shared/store/table/cursors.ts";
import { decodeGroup, groupKey } from "../../../shared/store/table/groups.ts";
import { recordsIn, type TrueLog, textOf } from "../../simulator/check/true-log.ts";
import { isVisible } from "../../simulator/check/true-transactions.ts";
import { Violation } from "../../simulator/check/violation.ts";
import type { Invocation } from "../../simulator/kernel/invocation.ts";
import type { Stage } from "../../simulator/workload.ts";

/** What one partition's consumers have processed since its last reset, and from which offset they owe every record. */
type Account = { processed: Set<string>; from: number };

type CursorItem = Item & Pick<Cursor, "owner" | "generation" | "committed" | "resetCount" | "lastReset">;

const identityOf = ({ offset, key, value }: Pick<LogRecord, "offset" | "key" | "value">) =>
  `${offset} ${textOf(key)} ${textOf(value)}`;

/** Judges every write to one group's cursors by what its consumers have really processed. */
export class Ledger {
  /** The member on whose behalf each function runs. */
  readonly members = new WeakMap<Invocation, string>();
  /** Another way for a record to be accounted for. */
  isSetAside = (_log: TrueLog, _offset: number) => false;
  readonly #stage: Stage;
  readonly #name: string;
  readonly #accounts = new Map<TrueLog, Account>();
  #lastChange: ItemChange | undefined;

  constructor(stage: Stage, name: string) {
    const { table, callObservers } = stage.cluster;
    this.#stage = stage;
    this.#name = name;
    table.onChange((change) => {
      if (change.key.pk.startsWith("cursors#")) this.#lastChange = change;
    });
    callObservers.push((call) => {
      const change = this.#lastChange;
      this.#lastChange = undefined;
      if (!change?.after) return;
      const [before = { resetCount: 0 }, after] = [change.before, change.after] as [CursorItem | undefined, CursorItem];
      this.#judge(change.key, before, after, this.members.get(call.caller));
    });
  }

  get group() {
    const item = this.#stage.cluster.table.get(groupKey(this.#name));
    return item && decodeGroup(item);
  }

  /** The partitions that exist now. */
  get logs(): TrueLog[] {
    const { checker, topics } = this.#stage;
    const exists = (log: TrueLog) => !log.deleted && log.id.partition < checker.topicOf(log).partitionCount;
    return checker.logs.filter((log) => log.id.topic === topics[0].name && exists(log));
  }

  process(id: PartitionId, record: Pick<LogRecord, "offset" | "key" | "value">): void {
    this.#accountOf(this.#stage.checker.logOf(id)).processed.add(identityOf(record));
  }

  /** Names a record that is still in the log and has not been processed. */
  findUnprocessed(): string | undefined {
    for (const log of this.logs) {
      const offset = this.#firstUnprocessed(log, this.#accountOf(log).from, log.head.hw);
      if (offset !== undefined) return `offset ${offset} of ${log.name}`;
      // Its lag must reach 0 even if the log ends in markers and aborted records.
      const { hw, visibleStart, stability } = log.head;
      const cursor = stability && this.group && this.#stage.cluster.table.get(cursorKey(this.group, log.id));
      const at = Math.max(visibleStart, (cursor as CursorItem | undefined)?.committed?.offset ?? 0);
      if (stability && at < hw) return `what follows offset ${at} of ${log.name}`;
    }
    return undefined;
  }

  #judge(key: Key, before: Partial<CursorItem> & Pick<Cursor, "resetCount">, after: CursorItem, member?: string): void {
    const { cluster, checker } = this.#stage;
    const [, groupId, topicId] = key.pk.split("#");
    const log = checker.logs.find(({ id }) => id.topicId === topicId && id.partition === Number(key.sk));
    const { group } = this;
    if (!log || log.deleted || !group || groupId !== group.id) return;

    const earlierOwner = before.owner && cluster.table.get({ pk: `members#${groupId}`, sk: before.owner });
    const isTaken = earlierOwner && after.owner !== before.owner && member !== before.owner;
    if (isTaken && Number(earlierOwner.generation) < after.generation) {
      throw new Violation("hand-over", `${log.name} was taken from ${before.owner}, which is live and has not polled`);
    }
    if (after.resetCount > before.resetCount) {
      cluster.count("group reset");
      this.#accounts.set(log, { processed: new Set(), from: after.committed?.offset ?? 0 });
      return;
    }
    if (after.resetCount < before.resetCount) throw new Violation("fenced commit", `a reset of ${log.name} was undone`);
    if (!after.committed || after.committed.offset === before.committed?.offset) return;

    const isJump = after.lastReset?.time !== before.lastReset?.time;
    cluster.count(isJump ? "group position jumped" : "group commit");
    if (member && !isJump && (before.owner !== member || !group.members.includes(member))) {
      throw new Violation("fenced commit", `${member} committed ${log.name}, owned by ${before.owner}`);
    }
    const { offset, leaderEpoch } = after.committed;
    const cuts = log.cuts.filter(({ epoch }) => epoch > leaderEpoch).map((cut) => cut.offset);
    const from = Math.max(before.committed?.offset ?? 0, this.#accountOf(log).from);
    const skipped = this.#firstUnprocessed(log, from, Math.min(offset, ...cuts));
    if (skipped === undefined) return;
    throw new Violation("group skip", `${this.#name} committed ${offset} of ${log.name} without processing ${skipped}`);
  }

  #firstUnprocessed(log: TrueLog, from: number, to: number): number | undefined {
    const { processed } = this.#accountOf(log);
    const start = Math.max(from, log.head.visibleStart);
    const compacts = isCompacted(this.#stage.checker.topicOf(log).config);
    const mayBeGone = ({ key, value, offset }: LogRecord) =>
      compacts && (value === null || log.isSuperseded(textOf(key), offset));
    return log
      .between(start, to)
      .flatMap(recordsIn)
      .filter(({ offset }) => offset >= start && offset < to && isVisible(log.partAt(offset)))
      .find(
        (record) => !processed.has(identityOf(record)) && !mayBeGone(record) && !this.isSetAside(log, record.offset),
      )?.offset;
  }

  #accountOf(log: TrueLog): Account {
    const account = this.#accounts.get(log) ?? { processed: new Set<string>(), from: 0 };
    this.#accounts.set(log, account);
    return account;
  }
}
