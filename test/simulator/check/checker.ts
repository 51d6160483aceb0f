import type { ItemChange } from "../../../local/table/writes.ts";
import { tokenClaims } from "../../../shared/protocol/claims.ts";
import { type Head, isSingleRequest, type PartitionId } from "../../../shared/protocol/head.ts";
import { isCompacted, type Topic } from "../../../shared/protocol/topic.ts";
import type { Transaction } from "../../../shared/protocol/transaction.ts";
import { attribute, decodeHead, headKey } from "../../../shared/store/table/head-item.ts";
import type { Cluster } from "../kernel/cluster.ts";
import { checkClaims, checkEpochHistory, checkShape, checkStep, describeHead } from "./head-rules.ts";
import { checkPages, checkTokenRecord } from "./items.ts";
import { ProducerState } from "./producer-state.ts";
import { Replicas } from "./replicas.ts";
import { TransactionRules } from "./transaction-rules.ts";
import { type TrueEntry, TrueLog } from "./true-log.ts";
import { Violation } from "./violation.ts";

/**
 * Checks P1 to P5, and P7, against the stored state after every write, and fails the cluster's run at the first that breaks
 * one. Make it before the first topic.
 */
export class Checker {
  /** Of every partition there has ever been. */
  readonly logs: TrueLog[] = [];
  readonly replicas: Replicas;
  readonly transactions = new TransactionRules();
  /** Told of each write to a head, once it has passed. */
  readonly stepObservers: ((log: TrueLog, before: Head) => void)[] = [];
  readonly #cluster: Cluster;
  readonly #windowMs: number;
  /** By `<topic id>#<partition>`, which ends the keys of a partition's items. */
  readonly #logs = new Map<string, TrueLog>();
  readonly #producerStates = new Map<TrueLog, ProducerState>();
  readonly #topics = new Map<string, Topic>();
  readonly #deletedTopics = new Set<string>();

  /** `windowSlackMs` is how much of the idempotence window skewed clocks and stalls may eat. */
  constructor(cluster: Cluster, { windowSlackMs = 0 } = {}) {
    this.#cluster = cluster;
    this.#windowMs = cluster.tuning.idempotenceWindowMs - windowSlackMs;
    this.replicas = new Replicas(cluster, this.logs, (log) => isCompacted(this.topicOf(log).config));
    cluster.table.onChange((change) => this.#onChange(change));
    cluster.damageObservers.push(() => {
      for (const [log, state] of this.#producerStates) if (!log.deleted) state.noteLosses();
    });
  }

  logOf(id: PartitionId): TrueLog {
    const log = this.#logUnder(headKey(id).pk);
    if (!log) throw new RangeError(`${id.topic} has never had a partition ${id.partition}`);
    return log;
  }

  /** As last stored. */
  topicOf({ id }: TrueLog): Topic {
    const topic = this.#topics.get(id.topicId);
    if (!topic) throw new RangeError(`${id.topic} has a head, but was never created`);
    return topic;
  }

  producerStateOf(log: TrueLog): ProducerState {
    const state =
      this.#producerStates.get(log) ?? new ProducerState(log, this.replicas, (placed) => this.#mustRemember(placed));
    this.#producerStates.set(log, state);
    return state;
  }

  #logUnder(pk: string): TrueLog | undefined {
    return this.#logs.get(pk.slice(pk.indexOf("#") + 1));
  }

  #onChange({ key, before, after }: ItemChange): void {
    if (key.pk === "topics") {
      this.#onTopic(before?.topic as Topic | undefined, after?.topic as Topic | undefined);
      return;
    }
    if (key.sk === "transaction" && after) this.transactions.onItem(after.state as Transaction);
    const log = this.#logUnder(key.pk);
    if (log?.deleted) return;
    if (key.sk === "head") {
      if (!after) throw new Violation("P1", `the head of ${log?.name} was deleted while its topic exists`);
      const head = decodeHead(after);
      this.#cluster.trace?.(`    ${head.id.topic}/${head.id.partition} ${describeHead(head)}`);
      if (log) this.#onHead(log, head, after[attribute.tokens] as string[]);
      else this.#onNewHead(head);
    } else if (log && key.sk.startsWith("page#")) {
      if (before) checkPages(this.#cluster.table, log);
    } else if (log && key.pk.startsWith("tokens#")) {
      const placed = log.lastWith(key.sk);
      if (placed && placed.offset < log.head.tailStart) this.#checkRemembered(log, placed);
    }
  }

  #onTopic(before: Topic | undefined, after: Topic | undefined): void {
    if (after) this.#topics.set(after.id, after);
    if (!before || before.id === after?.id) return;
    this.#deletedTopics.add(before.id);
    for (const log of this.logs) log.deleted ||= log.id.topicId === before.id;
  }

  #onNewHead(head: Head): void {
    const log = new TrueLog(head);
    log.deleted = this.#deletedTopics.has(head.id.topicId);
    this.logs.push(log);
    this.#logs.set(`${head.id.topicId}#${head.id.partition}`, log);
  }

  #onHead(log: TrueLog, head: Head, tokens: readonly string[]): void {
    const { now, table } = this.#cluster;
    const before = log.head;
    checkStep(before, head);
    log.head = head;
    if (head.logEnd > before.logEnd) this.#onAppend(log, before);
    if (head.logEnd < before.logEnd) {
      const unclean = head.logEnd < before.hw;
      log.cut({ at: now, offset: head.logEnd, epoch: head.leaderEpoch, unclean, startBefore: before.visibleStart });
    }
    log.commit(before.hw, head.hw, now);
    checkShape(log);
    if (tokens.length !== head.tail.length) throw new Violation("P3", "the head's tokens are not those of its tail");

    const pruned = log.between(before.epochs[0]?.startOffset ?? 0, head.epochs[0]?.startOffset ?? 0);
    const spilled = log.between(before.tailStart, head.tailStart);
    for (const placed of [...pruned, ...spilled]) this.#checkRemembered(log, placed);
    if (head.leaderEpoch !== before.leaderEpoch) checkEpochHistory(log);
    if (spilled.length > 0) checkPages(table, log, before.tailStart);
    this.replicas.checkGains(log, before);
    this.producerStateOf(log).onStep(before);
    this.transactions.onStep(log);
    for (const observe of this.stepObservers) observe(log, before);
  }

  #onAppend(log: TrueLog, { logEnd: offset, leaderEpoch: epoch }: Head): void {
    const entry = log.head.tail.at(-1);
    const end = log.head.logEnd;
    if (entry?.count !== end - offset) throw new Violation("P5", `offsets from ${offset} to ${end} have no entry`);
    if (log.head.format < 2 && !isSingleRequest(entry))
      throw new Violation("format", "a new kind of entry in format 1");
    const tokens = tokenClaims(entry).map(({ token }) => token);
    for (const [index, token] of tokens.entries()) {
      const earlier = log.lastWith(token);
      if (tokens.indexOf(token) === index && !(earlier && this.#mustRemember(earlier))) continue;
      throw new Violation("P3", `token ${token} entered ${log.name} at ${earlier?.offset ?? offset} and at ${offset}`);
    }
    const bytes = this.replicas.appendedBytes(log, entry);
    checkClaims(entry, bytes);
    const placed = { entry, offset, end, epoch, bytes, appendedAt: this.#cluster.now };
    log.append(placed);
    this.producerStateOf(log).onAppend(placed);
    this.transactions.onAppend(log, placed);
  }

  #mustRemember({ cutAt, appendedAt }: TrueEntry): boolean {
    return cutAt === undefined && this.#cluster.now - appendedAt < this.#windowMs;
  }

  #checkRemembered(log: TrueLog, placed: TrueEntry): void {
    if (!this.#mustRemember(placed)) return;
    for (const claim of tokenClaims(placed.entry)) checkTokenRecord(this.#cluster.table, log, placed, claim);
  }
}
