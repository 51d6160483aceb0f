import { produceMany } from "../../../engine/leader/produce-many.ts";
import type { Sequence } from "../../../shared/protocol/claims.ts";
import type { ProduceOutcome } from "../../../shared/protocol/produce.ts";
import type { TrueLog } from "../check/true-log.ts";
import { Violation } from "../check/violation.ts";
import type { LongLived } from "../kernel/long-lived.ts";
import { retryForMs } from "./plan.ts";
import type { Producers, Request } from "./producers.ts";
import { isFailure, type World } from "./world.ts";

const inFlightMax = 5;

/** A batch that has its sequence, and is not acknowledged yet. */
type Batch = { readonly request: Request; readonly sequence: Sequence; readonly madeAt: number; isInFlight: boolean };

/** Requests arrive, and are answered, in the order in which they were sent. */
type Connection = { readonly process: LongLived; sent: Promise<unknown>; answered: Promise<unknown> };

/**
 * Writes to one partition as Kafka's clients do. It keeps five batches in flight, sends a failed batch again ahead of
 * any new one, and after a lost connection sends them all again, through any process.
 */
export class IdempotentProducer {
  readonly log: TrueLog;
  readonly #world: World;
  readonly #producers: Producers;
  readonly #id: number;
  #epoch = 0;
  #nextSequence = 0;
  #batches: Batch[] = [];
  #connection: Connection | undefined;
  #wake = () => {};

  constructor(world: World, producers: Producers, log: TrueLog) {
    this.log = log;
    this.#world = world;
    this.#producers = producers;
    this.#id = world.random.between(1, 2 ** 32);
  }

  /** Sends this many new batches. True if all were acknowledged, and false if it gave up and raised its epoch. */
  async send(count: number): Promise<boolean> {
    const { cluster, random } = this.#world;
    const epoch = this.#epoch;
    for (let left = count; (left > 0 || this.#batches.length > 0) && epoch === this.#epoch; ) {
      const waiting = this.#batches.find(({ isInFlight }) => !isInFlight);
      const isRetrying = this.#batches.some(({ request }) => request.attempts.length > 1);
      if (waiting && cluster.now > waiting.madeAt + retryForMs) this.#raiseEpoch();
      else if (waiting) this.#transmit(waiting);
      else if (left > 0 && !isRetrying && this.#batches.length < inFlightMax) {
        left--;
        this.#transmit(this.#newBatch());
        if (random.chance(0.5)) await cluster.sleep(random.spread(1, 300));
      } else {
        await new Promise<void>((resolve) => {
          this.#wake = resolve;
        });
        // The pause doubles, which keeps a long outage cheap.
        const failures = this.#batches.find(({ isInFlight }) => !isInFlight)?.request.attempts.length;
        if (failures) await cluster.sleep(random.spread(1, 100) * 3 ** failures);
      }
    }
    return epoch === this.#epoch;
  }

  #newBatch(): Batch {
    const sequence = { producerId: this.#id, producerEpoch: this.#epoch, firstSequence: this.#nextSequence };
    const request = this.#producers.newRequest(this.#id, this.log, "all", sequence);
    const batch = { request, sequence, madeAt: this.#world.cluster.now, isInFlight: false };
    this.#nextSequence += request.payload.count;
    this.#batches.push(batch);
    return batch;
  }

  #transmit(batch: Batch): void {
    const world = this.#world;
    const { cluster, random } = world;
    const { request, sequence } = batch;
    this.#connection ??= { process: world.anyProcess(), sent: Promise.resolve(), answered: Promise.resolve() };
    const connection = this.#connection;
    const timeoutMs = this.#producers.pickTimeoutMs();
    const attempt = this.#producers.begin(request, "all");
    batch.isInFlight = true;

    const onTheWire = () => cluster.sleep(random.spread(1, 4 * world.plan.latencyMsMax));
    connection.sent = Promise.all([connection.sent, onTheWire()]);
    const answer = connection.sent.then(() =>
      world.ask(async (ctx, { name }) => {
        cluster.trace?.(`${name} produces ${request.values.map(({ serial }) => serial)} ${JSON.stringify(sequence)}`);
        const { log, payload } = request;
        const outcomes = await produceMany(ctx, [
          { id: log.id, payload, acks: "all", sequence, lane: connection, timeoutMs },
        ]);
        const outcome = outcomes[0] as ProduceOutcome;
        this.#producers.end(request, attempt, this.#producers.outcomeOf(request, outcome));
        return outcome;
      }, connection.process),
    );
    world.act(answer);
    // A client that loses patience leaves its requests running in the process.
    const patience = world.hasFaults && random.chance(0.1) ? random.spread(10, 3_000) : timeoutMs + 5_000;
    const heard = Promise.race([answer, cluster.sleep(patience)]);
    connection.answered = Promise.all([heard, connection.answered, heard.then(onTheWire)]).then(([outcome]) => {
      if (this.#connection !== connection) return;
      if (!outcome || isFailure(outcome)) this.#disconnect();
      else this.#hear(batch, outcome);
      this.#wake();
    });
    cluster.spawn(connection.answered);
  }

  #hear(batch: Batch, outcome: ProduceOutcome): void {
    const { cluster, checker } = this.#world;
    batch.isInFlight = false;
    if (outcome.kind === "written") {
      cluster.count(outcome.duplicate ? "sequence retry recognised" : "sequence acknowledged");
      this.#batches = this.#batches.filter((other) => other !== batch);
    } else if (!outcome.error.retriable) {
      const isExcused = this.log.deleted || checker.producerStateOf(this.log).mayHaveForgotten(this.#id, this.#epoch);
      if (!isExcused) throw new Violation("sequence", outcome.error.message);
      this.#raiseEpoch();
    }
  }

  #disconnect(): void {
    this.#world.cluster.count("producer reconnects");
    this.#connection = undefined;
    for (const batch of this.#batches) batch.isInFlight = false;
  }

  /** Its open batches fail for good, since under another epoch they could be written twice. */
  #raiseEpoch(): void {
    this.#world.cluster.count("producer epoch raised");
    this.#epoch++;
    [this.#nextSequence, this.#batches, this.#connection] = [0, [], undefined];
  }
}
