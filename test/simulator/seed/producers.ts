import { payloadOfBatches } from "../../../engine/leader/payload.ts";
import { produceMany } from "../../../engine/leader/produce-many.ts";
import { enqueue } from "../../../engine/leader/queue.ts";
import { encodeBatch, joinBatches } from "../../../shared/kafka/batch.ts";
import type { NewRecord } from "../../../shared/kafka/record.ts";
import type { Context } from "../../../shared/ports/context.ts";
import type { Sequence } from "../../../shared/protocol/claims.ts";
import type { Payload, ProduceOutcome } from "../../../shared/protocol/produce.ts";
import { checkProduceAnswer } from "../check/answers.ts";
import type { Acks, Attempt, Outcome, Send, Value } from "../check/history.ts";
import type { TrueLog } from "../check/true-log.ts";
import { Violation } from "../check/violation.ts";
import type { Invocation } from "../kernel/invocation.ts";
import { retryForMs } from "./plan.ts";
import { isFailure, type World } from "./world.ts";

/** Without a token the server makes one up, so the client must not send it twice. */
export type Request = Send & Readonly<{ payload: Payload; token: string | undefined }>;

export function recordOf({ serial, key, tombstone }: Value, timestamp: number): NewRecord {
  const serialBytes = Uint8Array.of(serial >> 8, serial);
  const headers = tombstone ? [{ key: "n", value: serialBytes }] : [];
  return { key: Uint8Array.of(key.charCodeAt(0)), value: tombstone ? null : serialBytes, headers, timestamp };
}

const yearMs = 365 * 24 * 3_600_000;

/** None at all, seconds, microseconds, and an import of last year's records. */
const oddTimestamps = (now: number) => [-1, Math.floor(now / 1_000), now * 1_000, Math.max(0, now - yearMs)];

export class Producers {
  readonly #world: World;
  readonly #requestOf = new WeakMap<Invocation, Request>();
  readonly #sent = new Map<TrueLog, Request[]>();
  #serials = 0;

  constructor(world: World) {
    this.#world = world;
  }

  pickAcks(): Acks {
    const { random, plan } = this.#world;
    return ({ all: "all", one: 1, none: 0 } as const)[random.weighted(plan.acks)];
  }

  /** Sends to `log`, or to every partition in one request. */
  sendAtRandom(producer: number, log: TrueLog): Promise<unknown> {
    const { logs, random } = this.#world;
    const acks = this.pickAcks();
    if (acks === 0 || logs.length === 1 || random.chance(0.4)) return this.send(producer, log, acks);
    const requests = logs.map((each) => this.newRequest(producer, each, acks));
    return this.#attemptMany(requests, acks).then((outcomes) => {
      const failed = requests.filter(({ token }, at) => token && isWorthRetrying(outcomes[at] as Outcome));
      return Promise.all(failed.map((request) => this.retry(request, acks)));
    });
  }

  /** Sends new records, and tries again a few times, as a client library does. */
  async send(producer: number, log: TrueLog, acks: Acks): Promise<Outcome> {
    const { cluster, random } = this.#world;
    const request = this.newRequest(producer, log, acks);
    let outcome = await this.#attempt(request, acks);
    for (let retries = random.below(3); retries > 0 && isWorthRetrying(outcome); retries--) {
      await cluster.sleep(random.spread(5, 1_000));
      outcome = (await this.retry(request, acks)) ?? outcome;
    }
    return outcome;
  }

  /** Sends new records with `acks=all`, and does not try again. */
  sendOnce(log: TrueLog, timeoutMs: number): Promise<Outcome> {
    return this.#attempt(this.newRequest(-2, log, "all"), "all", timeoutMs);
  }

  /** Sends a request again, whatever became of it, unless that might write it twice. */
  async retry(request: Request | undefined, acks: Acks): Promise<Outcome | undefined> {
    const first = request?.attempts[0];
    if (!request?.token || !first || this.#world.cluster.now > first.startedAt + retryForMs) return undefined;
    return this.#attempt(request, first.acks === 0 ? 0 : acks || 1);
  }

  /** The request that a function is serving, or else one of the latest. */
  requestNear(log: TrueLog, invocation?: Invocation): Request | undefined {
    const served = invocation && this.#requestOf.get(invocation.parent ?? invocation);
    return served ?? this.#sent.get(log)?.at(-this.#world.random.spread(1, 12));
  }

  pickTimeoutMs(): number {
    return this.#world.hasFaults ? this.#world.random.pick([400, 2_000, 5_000, 25_000]) : 25_000;
  }

  newValue(): Value {
    const { random, plan } = this.#world;
    return {
      serial: ++this.#serials,
      key: String.fromCharCode(65 + random.below(plan.keys)),
      tombstone: random.chance(0.15),
    };
  }

  newRequest(producer: number, log: TrueLog, acks: Acks, sequence?: Sequence): Request {
    const { random, history, checker } = this.#world;
    const values = Array.from({ length: random.pick([1, 1, 1, 2, 3]) }, () => this.newValue());
    const payload = this.#payloadOf(log, values);
    const sent = this.#sent.get(log) ?? [];
    const request: Request = {
      producer,
      log,
      values,
      sequence,
      mayRepeat:
        sequence && (() => checker.producerStateOf(log).mayHaveForgotten(sequence.producerId, sequence.producerEpoch)),
      expectedOffset:
        acks !== 0 && !sequence && random.chance(0.08) ? log.head.logEnd + random.pick([0, 0, 0, 1]) : undefined,
      attempts: [],
      payload,
      // Each partition counts from 0, so a re-created topic meets the tokens of the earlier topic of that name.
      token: !sequence && random.chance(0.8) ? `token${sent.length}` : undefined,
    };
    if (!sequence) sent.push(request);
    this.#sent.set(log, sent);
    history.sends.push(request);
    return request;
  }

  #payloadOf(log: TrueLog, values: readonly Value[]): Payload {
    const { random, cluster, checker, plan } = this.#world;
    const now = Math.floor(cluster.now);
    const { config } = checker.topicOf(log);
    const timestamp = () =>
      random.chance(plan.oddTimestampRate) ? random.pick(oddTimestamps(now)) : now - random.pick([0, 0, 0, 3_000]);
    const records = values.map((value) => recordOf(value, timestamp()));
    if (values.length > 1 && random.chance(0.2)) {
      const batches = records.map((record) => encodeBatch([record], { codec: "uncompressed" }));
      return payloadOfBatches(config, joinBatches(batches), now);
    }
    // A serial number is as good a digest as a hash, and far cheaper.
    const logAppendTime = config["message.timestamp.type"] === "LogAppendTime" ? now : undefined;
    const { bytes, count, maxTimestamp } = encodeBatch(records, { codec: "uncompressed", logAppendTime });
    return { bytes, count, maxTimestamp, digest: `${values[0]?.serial}` };
  }

  begin(request: Request, acks: Acks): Attempt {
    const startedAt = this.#world.cluster.now;
    const attempt: Attempt = { acks, startedAt, endedAt: Number.POSITIVE_INFINITY, outcome: { kind: "unknown" } };
    this.#world.operations++;
    request.attempts.push(attempt);
    return attempt;
  }

  /** Records and checks the answer. */
  end(request: Request, attempt: Attempt, outcome: Outcome): Outcome {
    const { cluster } = this.#world;
    attempt.endedAt = cluster.now;
    if (request.log.deleted) return attempt.outcome;
    attempt.outcome = outcome;
    cluster.trace?.(`${request.values.map(({ serial }) => serial)} answered ${JSON.stringify(outcome)}`);
    if (outcome.kind === "unknown") cluster.count("unknown outcome");
    checkProduceAnswer(request, attempt);
    return outcome;
  }

  async #attempt(request: Request, acks: Acks, timeoutMs?: number): Promise<Outcome> {
    return (await this.#attemptMany([request], acks, timeoutMs))[0] as Outcome;
  }

  async #attemptMany(requests: readonly Request[], acks: Acks, timeoutMs = this.pickTimeoutMs()): Promise<Outcome[]> {
    const world = this.#world;
    const attempts = requests.map((request) => this.begin(request, acks));
    let hasBegun = false;
    const answer = await world.ask((ctx, invocation) => {
      hasBegun = true;
      for (const request of requests) {
        this.#requestOf.set(invocation, request);
        const serials = request.values.map(({ serial }) => serial);
        world.cluster.trace?.(`${invocation.name} produces ${serials} ${request.token} acks=${acks}`);
      }
      if (acks === 0) return Promise.all(requests.map((request) => this.#enqueue(ctx, request)));
      return this.#produce(ctx, requests, acks, timeoutMs);
    }, world.pickHost());
    const unanswered: Outcome = hasBegun ? { kind: "unknown" } : { kind: "refused", error: undefined };
    return requests.map((request, at) =>
      this.end(request, attempts[at] as Attempt, isFailure(answer) ? unanswered : (answer[at] as Outcome)),
    );
  }

  async #enqueue(ctx: Context, { log, payload, token }: Request): Promise<Outcome> {
    await enqueue(ctx, { topic: this.#world.checker.topicOf(log), partition: log.id.partition, payload, token });
    return { kind: "queued" };
  }

  async #produce(ctx: Context, requests: readonly Request[], acks: 1 | "all", timeoutMs: number): Promise<Outcome[]> {
    const sent = requests.map(({ log, payload, token, expectedOffset }) => {
      return { id: log.id, payload, acks, token, expectedOffset, timeoutMs };
    });
    const results = await produceMany(ctx, sent).catch((cause) => {
      throw new Error("A produce rejected instead of answering", { cause });
    });
    return results.map((result, at) => this.outcomeOf(requests[at] as Request, result));
  }

  outcomeOf({ payload, token }: Request, result: ProduceOutcome): Outcome {
    const { cluster } = this.#world;
    if (result.kind === "written") {
      if (result.count !== payload.count) throw new Violation("P1", `${result.count} of ${payload.count} written`);
      if (this.#world.hasFaults) cluster.count("produce acknowledged during faults");
      if (result.duplicate) cluster.count("retry recognised");
      return { kind: "acknowledged", offset: result.baseOffset, epoch: result.leaderEpoch };
    }
    const { error } = result;
    cluster.trace?.(`produce fails: ${error.code} ${error.message}`);
    if (error.code === "IDEMPOTENCY_KEY_REUSED") throw new Violation("P3", `${token} was taken for another request's`);
    if (error.code === "OFFSET_MISMATCH") cluster.count("offset mismatch");
    if (error.code === "NOT_ENOUGH_REPLICAS") cluster.count("refused below min ISR");
    return error.facts.written === "no" ? { kind: "refused", error } : { kind: "unknown" };
  }
}

const isWorthRetrying = (outcome: Outcome): boolean =>
  outcome.kind === "unknown" || (outcome.kind === "refused" && (outcome.error?.retriable ?? true));
