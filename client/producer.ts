import { limits } from "../shared/limits.ts";
import { Admin } from "./admin.ts";
import { CairnlogError, type Receipt, withWritten } from "./errors.ts";
import { append, type ProduceOptions, requestBytesMax } from "./produce.ts";
import { checkFits, type EncodedRecord, encodeRecord, type ProducerRecord, partitionFor } from "./producer-record.ts";
import { type Outcome, sendTogether, sharedBytes } from "./shared-request.ts";
import type { Transport } from "./transport.ts";
import type { Topic } from "./types.ts";

export type ProducerOptions = Omit<ProduceOptions, "idempotencyKey"> &
  Readonly<{
    /** How long a record waits for others to share its request. Default 10. */
    lingerMs?: number;
    /** A batch of this size goes at once. Default 512 KiB. */
    batchBytesMax?: number;
    /** `enqueue` waits while this much is unacknowledged. Default 16 MiB. */
    bufferBytesMax?: number;
    /** Requests under way at a time, each for other partitions. Default 8. */
    requestsMax?: number;
    /**
     * After a batch has failed for good, `stop` (the default) fails the records behind it in its partition, and refuses
     * new ones until `flush` has reported the failure. `continue` sends them, and leaves a gap.
     */
    onFailure?: "stop" | "continue";
  }>;

const defaults = { lingerMs: 10, batchBytesMax: 512 * 1024, bufferBytesMax: 16 * 1024 * 1024, requestsMax: 8 };
const defaultRetryMs = 120_000;
/** How soon new partitions and a new `max.message.bytes` are noticed. */
const topicAgeMsMax = 60_000;
/** How soon an upgraded server is noticed. */
const routeAgeMsMax = 600_000;

class Batch {
  readonly partition: number;
  readonly records: EncodedRecord[] = [];
  readonly outcome: Promise<Outcome>;
  settle: (outcome: Outcome) => void = () => {};
  bytes = 0;
  /** A due batch still takes records while it waits its turn. */
  state: "lingering" | "due" | "sent" = "lingering";
  /** Set once a request that it shared has been refused whole. */
  goesAlone = false;
  timer: ReturnType<typeof setTimeout> | undefined;

  constructor(partition: number) {
    this.partition = partition;
    this.outcome = new Promise((resolve) => {
      this.settle = resolve;
    });
  }
}

/**
 * Batches records for one topic. Partitions share requests, and each has one batch under way, so it gets its records in
 * the order of the calls.
 */
export class Producer {
  readonly #transport: Transport;
  readonly #name: string;
  readonly #options: ProducerOptions & typeof defaults;
  /** Each partition's unsettled batches, oldest first. */
  readonly #lanes = new Map<number, Batch[]>();
  #topic: Promise<Topic> | undefined;
  #topicExpiresAt = 0;
  #keylessTurn = Math.floor(Math.random() * limits.partitionsPerTopicMax);
  #bufferedBytes = 0;
  #requests = 0;
  /** Until when the server is taken to lack the route for several partitions, as 0.1.0 does. */
  #sendsAloneUntil = 0;
  #waitingForRoom: (() => void)[] = [];
  /** The first that `flush` has not yet reported. */
  #failure: Readonly<{ error: unknown }> | undefined;
  /** Whether any record since the last `flush` is, or may be, in the log. */
  #wrote = false;

  constructor(transport: Transport, topic: string, options: ProducerOptions) {
    this.#transport = transport;
    this.#name = topic;
    this.#options = {
      ...defaults,
      ...options,
      retryMs: options.retryMs ?? defaultRetryMs,
      batchBytesMax: Math.min(options.batchBytesMax ?? defaults.batchBytesMax, requestBytesMax(options.acks) - 1),
    };
  }

  /** Resolves once the record is acknowledged. */
  async send(record: ProducerRecord): Promise<Receipt> {
    const { batch, index } = await this.#accept(record);
    const outcome = await batch.outcome;
    if ("error" in outcome) throw outcome.error;
    return { partition: batch.partition, offset: outcome.baseOffset === null ? null : outcome.baseOffset + index };
  }

  /** Resolves once the buffer has room for another record. Only `flush` tells that this one was stored. */
  async enqueue(record: ProducerRecord): Promise<void> {
    await this.#accept(record);
    while (this.#bufferedBytes >= this.#options.bufferBytesMax) {
      this.#hurry();
      await new Promise<void>((resolve) => this.#waitingForRoom.push(resolve));
    }
  }

  /**
   * Sends what is waiting, and resolves once every earlier record is acknowledged. Otherwise it throws the first failure,
   * whose `written` is `no` only if that holds for every record since the last flush.
   */
  async flush(): Promise<void> {
    try {
      // Earlier calls wait on the same promise, so they have reached their batches when this resumes.
      await this.#topic;
    } catch {
      // Those calls have rejected with it.
    }
    const outcomes = [...this.#lanes.values()].flat().map((batch) => batch.outcome);
    const earlier = this.#failure;
    this.#hurry();
    const settled = await Promise.all(outcomes);
    // A flush that runs beside this one may have cleared the fields first.
    const failure = earlier ?? this.#failure ?? settled.find((outcome) => "error" in outcome);
    const wrote = this.#wrote || settled.some(mayHaveWritten);
    this.#failure = undefined;
    this.#wrote = false;
    if (!failure) return;
    throw wrote && failure.error instanceof CairnlogError ? withWritten(failure.error, "maybe") : failure.error;
  }

  async #accept(given: ProducerRecord): Promise<{ batch: Batch; index: number }> {
    const record = encodeRecord(given);
    const topic = await this.#describe();
    if (this.#failure && this.#options.onFailure !== "continue") throw stopped(this.#failure.error);
    checkFits(record, topic, requestBytesMax(this.#options.acks));
    const count = topic.partitions.length;
    const batch = this.#batchFor(partitionFor(record, count) ?? this.#keylessTurn % count, record);
    const index = batch.records.push(record) - 1;
    batch.bytes += record.wireBytes;
    this.#bufferedBytes += record.wireBytes;
    if (batch.bytes >= this.#options.batchBytesMax) this.#release(batch);
    return { batch, index };
  }

  #describe(): Promise<Topic> {
    if (this.#topic && Date.now() < this.#topicExpiresAt) return this.#topic;
    const last = this.#topic;
    this.#topicExpiresAt = Number.POSITIVE_INFINITY;
    const admin = new Admin(this.#transport, last ? { ...this.#options, retryMs: 0 } : this.#options);
    this.#topic = admin
      .describeTopic(this.#name)
      .catch((error: unknown) => {
        if (last) return last;
        this.#topic = undefined;
        // A read that timed out says `maybe` of itself, but no record has left.
        throw error instanceof CairnlogError ? withWritten(error, "no") : error;
      })
      .finally(() => {
        this.#topicExpiresAt = Date.now() + topicAgeMsMax;
      });
    return this.#topic;
  }

  #batchFor(partition: number, record: EncodedRecord): Batch {
    const lane = this.#lanes.get(partition) ?? [];
    this.#lanes.set(partition, lane);
    const last = lane.at(-1);
    if (last && last.state !== "sent") {
      const fits = last.bytes + record.wireBytes <= this.#options.batchBytesMax;
      if (fits && last.records.length < limits.recordsPerRequestMax) return last;
    }
    const batch = new Batch(partition);
    batch.timer = setTimeout(() => this.#release(batch), this.#options.lingerMs);
    lane.push(batch);
    if (last) this.#release(last);
    return batch;
  }

  #hurry(): void {
    for (const lane of this.#lanes.values()) {
      const last = lane.at(-1);
      if (last) this.#endLinger(last);
    }
    this.#dispatch();
  }

  #release(batch: Batch): void {
    this.#endLinger(batch);
    this.#dispatch();
  }

  #endLinger(batch: Batch): void {
    if (batch.state !== "lingering") return;
    clearTimeout(batch.timer);
    batch.state = "due";
    // Keyless records fill one partition's batch and then move on, as in Kafka.
    if (batch.records.some(({ key, partition }) => key === null && partition === undefined)) this.#keylessTurn++;
  }

  #dispatch(): void {
    for (const [first] of this.#lanes.values()) {
      if (this.#requests >= this.#options.requestsMax) return;
      if (first?.state === "due") void this.#deliver(first, this.#companionsOf(first));
    }
  }

  /** The other partitions' next batches that fit the same request. As in Kafka, those still lingering go along too. */
  #companionsOf(due: Batch): Batch[] {
    if (due.goesAlone || Date.now() < this.#sendsAloneUntil) return [];
    const bytesOf = (batch: Batch) => batch.bytes + batch.records.length * sharedBytes.perRecord;
    let bytesLeft = requestBytesMax(this.#options.acks) - sharedBytes.envelope - bytesOf(due);
    let recordsLeft = limits.recordsPerRequestMax - due.records.length;
    const companions: Batch[] = [];
    for (const [batch] of this.#lanes.values()) {
      if (!batch || batch === due || batch.state === "sent" || batch.goesAlone) continue;
      if (batch.records.length > recordsLeft || bytesOf(batch) > bytesLeft) continue;
      companions.push(batch);
      bytesLeft -= bytesOf(batch);
      recordsLeft -= batch.records.length;
    }
    return companions;
  }

  async #deliver(due: Batch, companions: readonly Batch[]): Promise<void> {
    const batches = [due, ...companions];
    for (const batch of batches) {
      this.#endLinger(batch);
      batch.state = "sent";
    }
    this.#requests++;
    if (companions.length > 0) await this.#sendTogether(batches);
    else {
      const request = append(this.#transport, this.#name, due.partition, due.records, this.#options);
      this.#finish(due, await request.catch((error: unknown) => ({ error })));
    }
    this.#requests--;
    this.#dispatch();
  }

  async #sendTogether(batches: readonly Batch[]): Promise<void> {
    const unsettled = new Set(batches);
    const refusal = await sendTogether(this.#transport, this.#name, batches, this.#options, (batch, outcome) => {
      unsettled.delete(batch);
      this.#finish(batch, outcome);
      // Another partition may be retried for long. The wait lets all that this answer frees share the next request.
      queueMicrotask(() => this.#dispatch());
    });
    if (refusal?.code === "NOT_FOUND") this.#sendsAloneUntil = Date.now() + routeAgeMsMax;
    for (const batch of unsettled) Object.assign(batch, { state: "due", goesAlone: true });
  }

  #finish(batch: Batch, outcome: Outcome): void {
    const behind = this.#lanes.get(batch.partition)?.slice(1) ?? [];
    this.#settle(batch, outcome);
    this.#wrote ||= mayHaveWritten(outcome);
    if ("error" in outcome) {
      this.#failure ??= outcome;
      if (this.#options.onFailure !== "continue") {
        for (const later of behind.splice(0)) this.#settle(later, { error: stopped(outcome.error) });
      }
    }
    // Putting the lane last gives every partition its turn.
    this.#lanes.delete(batch.partition);
    if (behind.length > 0) this.#lanes.set(batch.partition, behind);
    for (const wake of this.#waitingForRoom.splice(0)) wake();
  }

  #settle(batch: Batch, outcome: Outcome): void {
    clearTimeout(batch.timer);
    this.#bufferedBytes -= batch.bytes;
    batch.settle(outcome);
  }
}

function stopped(cause: unknown): CairnlogError {
  const why = cause instanceof Error ? cause.message : cause;
  return new CairnlogError("PRODUCER_STOPPED", `Not sent, to keep order until flush() has reported this: ${why}`, {
    cause,
  });
}

function mayHaveWritten(outcome: Outcome): boolean {
  return !("error" in outcome && outcome.error instanceof CairnlogError && outcome.error.written === "no");
}
