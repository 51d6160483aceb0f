import { type Fetched, fetchBatches, readMsMax, recordsOf } from "../../../engine/leader/fetch.ts";
import { fetchPartitions, type PartitionFetch } from "../../../engine/leader/fetch-partitions.ts";
import { LogError } from "../../../shared/errors.ts";
import type { Context } from "../../../shared/ports/context.ts";
import type { Isolation } from "../../../shared/protocol/stability.ts";
import { isCompacted } from "../../../shared/protocol/topic.ts";
import type { StoreError } from "../../../shared/store-error.ts";
import { checkTruncation, type Position } from "../check/answers.ts";
import { type Poll, serialOf } from "../check/history.ts";
import { checkIsolation } from "../check/isolation.ts";
import type { TrueLog } from "../check/true-log.ts";
import { Violation } from "../check/violation.ts";
import { filteredByClient } from "./kafka-client.ts";
import { isFailure, type World } from "./world.ts";

type Options = Readonly<{
  maxRecords: number;
  maxBytes: number;
  waitMs: number;
  replica?: number;
  final?: boolean;
  isolation?: Isolation;
  unfiltered?: boolean;
}>;

export const everything: Options = { maxRecords: 10_000, maxBytes: 1 << 20, waitMs: 0 };

/** A Kafka fetch is bounded by bytes alone, and has the next one's records read ahead. */
async function fetchAsGateway(ctx: Context, read: PartitionFetch & Options): Promise<Fetched> {
  const { maxBytes, waitMs } = read;
  const request = { partitions: [read], maxBytes, minBytes: 1, waitMs, timeoutMs: waitMs + readMsMax };
  const [result] = await fetchPartitions(ctx, request);
  if (!result || result instanceof LogError) throw result;
  return result;
}

/** Follows one partition as a client library does: it names its epoch, and goes back when told to. */
export class Reader {
  readonly log: TrueLog;
  readonly #world: World;
  #position: Position | "earliest" | "latest" = "earliest";

  constructor(world: World, log: TrueLog) {
    this.#world = world;
    this.log = log;
  }

  pollAtRandom(): Promise<unknown> {
    const { random } = this.#world;
    const { head } = this.log;
    const seeksAnEnd = random.chance(0.05);
    if (seeksAnEnd) this.#position = random.pick(["earliest", "latest"] as const);
    else if (random.chance(0.05)) this.#position = { offset: random.below(head.hw + 1), leaderEpoch: head.leaderEpoch };
    return this.poll({
      maxRecords: random.pick([1, 3, 6]),
      maxBytes: random.pick([1, 300, 1 << 20, 1 << 20]),
      waitMs: random.pick([0, 0, 0, 0, 0, 200]),
      replica: random.chance(0.25) ? random.pick(head.replicas).broker : undefined,
      ...(head.stability && {
        isolation: random.chance(0.15) ? "read_uncommitted" : undefined,
        unfiltered: random.chance(0.4),
      }),
    });
  }

  async poll({ final = false, ...options }: Options): Promise<Fetched | LogError | StoreError> {
    const { cluster, checker, history } = this.#world;
    const { log } = this;
    const position = this.#position;
    const at = typeof position === "string" ? { offset: position } : position;
    const startedAt = cluster.now;
    const { hw, visibleStart } = log.head;
    this.#world.operations++;
    const host = this.#world.pickHost();
    const mayUseKafka = host && options.replica === undefined && options.maxRecords < everything.maxRecords;
    const overKafka = mayUseKafka && typeof position !== "string" && this.#world.random.chance(0.5);
    const answer = await this.#world.ask((ctx, { name }) => {
      cluster.trace?.(`${name} fetches ${JSON.stringify({ ...at, ...options, overKafka })}`);
      if (overKafka) return fetchAsGateway(ctx, { id: log.id, ...position, ...options });
      return fetchBatches(ctx, { id: log.id, ...at, ...options });
    }, host);
    if (isFailure(answer)) {
      cluster.trace?.(`fetch fails: ${answer.message}`);
      if (answer instanceof LogError) this.#takeRefusal(answer, startedAt, hw);
      return answer;
    }
    const { nextOffset: to, highWatermark, leaderEpoch } = answer;
    const from = typeof position === "string" ? answer.startOffset : position.offset;
    const records: Poll["records"][number][] = [];
    for (const record of recordsOf(options.unfiltered ? filteredByClient(answer) : answer))
      records.push({ serial: serialOf(record), offset: record.offset });
    cluster.trace?.(`fetched [${from}, ${to}) ${records.map(({ serial, offset }) => `${offset}=${serial}`).join(" ")}`);
    if (records.length > 0 && this.#world.hasFaults) cluster.count("records fetched during faults");
    this.#position = { offset: to, leaderEpoch };

    if (log.deleted) return answer;
    const poll = { log, startedAt, from, to, records, final };
    history.polls.push(poll);
    if (typeof position !== "string") checkTruncation(log, position, startedAt);
    if (log.lowestCutSince(startedAt, { uncleanOnly: true }) !== Number.POSITIVE_INFINITY) return answer;
    if (from < visibleStart) throw new Violation("deleted read", `a fetch began at ${from}, before ${visibleStart}`);
    if (highWatermark < hw) throw new Violation("P2", `a fetch gave the high watermark ${highWatermark} after ${hw}`);
    if (Math.max(to, highWatermark) > log.head.hw) throw new Violation("P1", `a fetch passed ${log.head.hw}`);
    const compacted = isCompacted(checker.topicOf(log).config);
    if (log.head.stability) checkIsolation(poll, options.isolation ?? "read_committed", compacted);
    return answer;
  }

  #takeRefusal(error: LogError, startedAt: number, hwAtStart: number): void {
    const { log } = this;
    const position = this.#position;
    if (typeof position === "string" || log.deleted) return;
    checkTruncation(log, position, startedAt, error);
    if (error.code === "LOG_TRUNCATED") {
      this.#world.cluster.count("reader told of a cut");
      this.#position = { ...position, offset: error.facts.divergedAt as number };
    } else if (error.code === "OFFSET_OUT_OF_RANGE") {
      const end = Math.min(hwAtStart, log.lowestCutSince(startedAt, { uncleanOnly: true }));
      if (position.offset >= log.highestStartSince(startedAt) && position.offset <= end) {
        throw new Violation("P1", `offset ${position.offset} was called out of range: ${error.message}`);
      }
      this.#world.cluster.count("reader out of range");
      this.#position = "earliest";
    }
  }
}
