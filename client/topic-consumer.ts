import { timeMistake } from "../shared/protocol/groups/offset-or-time.ts";
import { Admin } from "./admin.ts";
import { invalidArgument, isDate } from "./checks.ts";
import type { ConsumedRecord } from "./consumed-record.ts";
import { type Consumer, defaultMaxRecords, endOf, longPollMs, type ReadOptions } from "./consumer.ts";
import { CairnlogError, hasCode } from "./errors.ts";
import { fetchRecords } from "./fetch.ts";
import { unknownPartition } from "./producer-record.ts";
import { pause, type RetryOptions } from "./retry.ts";
import type { Transport } from "./transport.ts";
import type { PartitionState } from "./types.ts";

/** Without `onReset`, a position that has left the log ends the loop with the fetch's error. */
export type TopicConsumerOptions = ReadOptions &
  Readonly<{
    topic: string;
    /** By default all of them, and any that are added. */
    partitions?: readonly number[];
    /** Where each partition starts. Default `earliest`. */
    from?: Start;
  }>;

export type Start = "earliest" | "latest" | number | Date;

/** For one partition. `from` takes the place of the option, and a consumer that stops at the end stops before `until`. */
export type OffsetRange = Readonly<{ from?: number; until: number }>;
type Ranges = ReadonlyMap<number, OffsetRange>;

/** Each fetch holds a function instance, so more partitions than this are watched through one look at the topic. */
const fetchesMax = 8;
const fetchBytesMax = 1024 * 1024;
const watchEveryMs = 500;
const newPartitionsEveryMs = 30_000;

type Cursor = {
  readonly partition: number;
  /** Infinite unless the consumer stops at the end. */
  end: number;
  offset: number | "earliest" | Date;
  leaderEpoch?: number;
  /** How far the partition could be read when it was last seen. */
  readable: number;
};

/** What finished work leaves for the loop to do. It never rejects, so no failure waits unhandled on a slow reader. */
type Step = () => readonly ConsumedRecord[];

/** Reads a topic with no group: in order within a partition, and with nothing committed. */
export class TopicConsumer implements Consumer {
  readonly #transport: Transport;
  readonly #options: TopicConsumerOptions;
  readonly #ranges: Ranges | undefined;

  constructor(transport: Transport, options: TopicConsumerOptions, ranges?: Ranges) {
    this.#transport = transport;
    this.#options = options;
    this.#ranges = ranges;
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<ConsumedRecord, void> {
    for await (const batch of this.batches()) {
      for (const record of batch) {
        if (this.#options.signal?.aborted) return;
        yield record;
      }
    }
  }

  async *batches(): AsyncGenerator<readonly ConsumedRecord[], void> {
    const { signal, limit = Number.POSITIVE_INFINITY } = this.#options;
    const run = new Run(this.#transport, this.#options, this.#ranges);
    signal?.addEventListener("abort", run.stop);
    try {
      if (!signal?.aborted) await run.start();
      for (let left = limit; left > 0 && !signal?.aborted && !run.finished; ) {
        const records = (await run.next()).slice(0, left);
        left -= records.length;
        if (records.length > 0) yield records;
      }
    } catch (error) {
      if (!signal?.aborted) throw error;
    } finally {
      signal?.removeEventListener("abort", run.stop);
      run.stop();
    }
  }
}

/** One pass of a consumer over its topic. */
class Run {
  readonly #transport: Transport;
  readonly #options: TopicConsumerOptions;
  readonly #ranges: Ranges | undefined;
  readonly #controller = new AbortController();
  readonly #patient: RetryOptions;
  /** The partitions still to be read, in the order of their turns. */
  readonly #cursors = new Set<Cursor>();
  readonly #fetching = new Set<Cursor>();
  readonly #steps: Step[] = [];
  #wake = () => {};
  #topicId = "";
  #partitionCount = 0;
  #watching = false;

  constructor(transport: Transport, options: TopicConsumerOptions, ranges?: Ranges) {
    this.#transport = transport;
    this.#options = options;
    this.#ranges = ranges;
    const { retryMs = Number.POSITIVE_INFINITY, onRetry } = options;
    this.#patient = { retryMs, onRetry, signal: this.#controller.signal };
  }

  readonly stop = (): void => this.#controller.abort();

  get finished(): boolean {
    return this.#cursors.size === 0;
  }

  async start(): Promise<void> {
    const { topic: name, partitions, from = "earliest", retryMs } = this.#options;
    const topic = await new Admin(this.#transport, { ...this.#patient, retryMs }).describeTopic(name);
    const logEnd = Math.max(...topic.partitions.map(({ logEndOffset }) => logEndOffset));
    const mistake = typeof from === "number" && timeMistake(from, logEnd);
    if (mistake) throw invalidArgument(`${mistake}. To start from a time, give \`from\` a Date.`);
    this.#topicId = topic.id;
    this.#partitionCount = topic.partitions.length;
    for (const partition of new Set(partitions ?? topic.partitions.keys())) {
      const state = topic.partitions[partition];
      if (!state) throw unknownPartition(topic, partition);
      this.#add(state, from);
    }
  }

  async next(): Promise<readonly ConsumedRecord[]> {
    const longPoll = !this.#options.stopAtEnd && this.#cursors.size <= fetchesMax;
    for (const cursor of this.#cursors) {
      if (this.#fetching.size >= fetchesMax) break;
      const behind = typeof cursor.offset !== "number" || cursor.offset < cursor.readable;
      const unchecked = cursor.leaderEpoch === undefined;
      if (this.#fetching.has(cursor) || !(behind || unchecked || longPoll || this.#options.stopAtEnd)) continue;
      this.#fetching.add(cursor);
      this.#launch(this.#fetch(cursor, longPoll ? longPollMs : 0));
    }
    if (!this.#watching && !this.#options.stopAtEnd) {
      this.#watching = true;
      this.#launch(this.#watch(longPoll ? newPartitionsEveryMs : watchEveryMs));
    }
    if (this.#steps.length === 0) await new Promise<void>((resolve) => (this.#wake = resolve));
    return this.#steps.shift()?.() ?? [];
  }

  #add(state: PartitionState, otherwise: Start): void {
    const { partition, logStartOffset, leaderEpoch } = state;
    const { from = otherwise, until = Number.POSITIVE_INFINITY } = this.#ranges?.get(partition) ?? {};
    const readable = endOf(state, this.#options.isolation);
    const end = this.#options.stopAtEnd ? Math.min(readable, until) : Number.POSITIVE_INFINITY;
    const nothingToRead = from === "latest" || from === end || (from === "earliest" && logStartOffset === end);
    if (this.#options.stopAtEnd && nothingToRead) return;
    const start = from === "latest" ? { offset: readable, leaderEpoch } : { offset: from };
    this.#cursors.add({ partition, end, readable, ...start });
  }

  #launch(work: Promise<Step>): void {
    const failed = (error: unknown): Step => {
      return () => {
        throw error;
      };
    };
    void work.catch(failed).then((step) => {
      this.#steps.push(step);
      this.#wake();
    });
  }

  async #fetch(cursor: Cursor, waitMs: number): Promise<Step> {
    const { topic, isolation, maxRecords = defaultMaxRecords } = this.#options;
    const { partition, leaderEpoch } = cursor;
    if (isDate(cursor.offset)) {
      const found = await new Admin(this.#transport, this.#patient).offsetForTime(topic, partition, cursor.offset);
      cursor.offset = found ?? cursor.readable;
    }
    const request = {
      ...this.#patient,
      offset: cursor.offset,
      leaderEpoch,
      maxRecords,
      maxBytes: fetchBytesMax,
      waitMs,
      isolation,
    };
    let records: readonly ConsumedRecord[] = [];
    try {
      const fetched = await fetchRecords(this.#transport, topic, partition, request);
      records = fetched.records.filter(({ offset }) => offset < cursor.end);
      cursor.offset = fetched.nextOffset;
      cursor.leaderEpoch = fetched.leaderEpoch;
      cursor.readable = endOf(fetched, isolation);
      if (this.#options.stopAtEnd) cursor.end = Math.min(cursor.end, cursor.readable);
    } catch (error) {
      this.#relocate(cursor, error);
    }
    return () => {
      this.#fetching.delete(cursor);
      this.#cursors.delete(cursor);
      if (typeof cursor.offset !== "number" || cursor.offset < cursor.end) this.#cursors.add(cursor);
      return records;
    };
  }

  /** Moves to the nearest offset that the log still has, if the caller has asked to be told of that. */
  #relocate(cursor: Cursor, error: unknown): void {
    const { topic, onReset } = this.#options;
    const from = cursor.offset;
    if (!onReset || typeof from !== "number" || !hasCode(error, "OFFSET_OUT_OF_RANGE", "LOG_TRUNCATED")) throw error;
    const { divergedAt, logStartOffset = 0, highWatermark = 0 } = error.problem ?? {};
    const expired = from < logStartOffset;
    cursor.offset = divergedAt ?? (expired ? logStartOffset : highWatermark);
    cursor.leaderEpoch = undefined;
    const reason = divergedAt !== undefined ? "truncation" : expired ? "retention" : "out-of-range";
    onReset({ topic, partition: cursor.partition, reason, from, offset: cursor.offset });
  }

  async #watch(delayMs: number): Promise<Step> {
    await pause(delayMs, this.#controller.signal);
    const { id, name, partitions } = await new Admin(this.#transport, this.#patient).describeTopic(this.#options.topic);
    if (id !== this.#topicId) {
      throw new CairnlogError("UNKNOWN_TOPIC_OR_PARTITION", `Topic ${name} was deleted and made again.`);
    }
    return () => {
      this.#watching = false;
      for (const cursor of this.#cursors) {
        const state = partitions[cursor.partition];
        if (state) cursor.readable = endOf(state, this.#options.isolation);
      }
      if (!this.#options.partitions) {
        for (const added of partitions.slice(this.#partitionCount)) this.#add(added, "earliest");
      }
      this.#partitionCount = Math.max(this.#partitionCount, partitions.length);
      return [];
    };
  }
}
