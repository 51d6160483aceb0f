import assert from "node:assert/strict";
import { test } from "vitest";
import { createTopic } from "../../engine/admin/topics.ts";
import type { Context } from "../../shared/ports/context.ts";
import { type BrokerId, replicaOn } from "../../shared/protocol/head.ts";
import { partitionOf, type TopicConfig } from "../../shared/protocol/topic.ts";
import { Checker } from "../simulator/check/checker.ts";
import { type Call, isAppend, isHeadWrite } from "../simulator/kernel/call.ts";
import { Cluster, type ClusterOptions } from "../simulator/kernel/cluster.ts";
import { type CallMatch, pauseAt } from "../simulator/kernel/pause.ts";
import { sweepAsFormat1 } from "../simulator/kernel/pumps.ts";
import { A, B, C, fetch, type Step } from "./steps.ts";

type Setting = Partial<ClusterOptions> &
  Readonly<{
    /** The entries of test/guards/guards.ts without which the story must fail. */
    guards?: readonly string[];
    config?: Partial<TopicConfig>;
    /** Adds another topic on the same brokers, to share packs with. */
    neighbour?: boolean;
    /** The log was in use before this release, and has not been upgraded. */
    format?: 1;
  }>;

/** Pause points: the call that a function is about to make. */
export const at = {
  append: isAppend,
  headRead: (call: Call) => call.sk === "head" && !call.writes,
  headWrite: isHeadWrite,
  /** The second write of a membership change. */
  apply: (call: Call) => call.sk === "head" && call.op === "put",
  tokenWrite: /^table.put tokens#/,
  pageWrite: /^table.put .* page#/,
  pageQuery: /^table.query history#/,
  pageDelete: /^table.delete .* page#/,
  store: (op: "put" | "get" | "list" | "delete", broker: BrokerId) => (call: Call) =>
    call.broker === broker && call.op === op,
};

/**
 * A test on one partition that A leads and B and C follow, with `min.insync.replicas` 2. Nothing runs but the steps it
 * names, and the simulator's checker holds every write to P1 to P5.
 */
export function story(title: string, setting: Setting, tell: (log: Stage) => Promise<void>): void {
  const { guards = [], config, neighbour, format, ...options } = setting;
  test(title, { meta: { guards } }, async () => {
    const log = new Stage(options);
    if (format) await log.cluster.call(sweepAsFormat1);
    if (neighbour) await log.cluster.call((ctx) => createTopic(ctx, { name: "neighbour", assignment: [[A, B, C]] }));
    await log.create(config);
    await tell(log);
  });
}

export class Stage {
  readonly cluster: Cluster;
  readonly checker: Checker;

  constructor(options: Partial<ClusterOptions>) {
    this.cluster = new Cluster(options);
    this.checker = new Checker(this.cluster);
  }

  async create(config: Partial<TopicConfig> = {}): Promise<void> {
    const settings = { "min.insync.replicas": 2, ...config };
    await this.cluster.call((ctx) => createTopic(ctx, { name: "t", assignment: [[A, B, C]], config: settings }));
  }

  get truth() {
    return this.checker.logs.at(-1) ?? assert.fail("there is no topic");
  }

  get neighbour() {
    return this.checker.logs.find(({ id }) => id.topic === "neighbour") ?? assert.fail("there is no neighbour");
  }

  get topic() {
    return this.checker.topicOf(this.truth);
  }

  get id() {
    return partitionOf(this.topic, 0);
  }

  get head() {
    return this.truth.head;
  }

  replica(broker: BrokerId) {
    return replicaOn(this.head, broker) ?? assert.fail(`broker ${broker} has no replica`);
  }

  /** Runs each step as a function of its own, and gives what the last returns. */
  async run<T>(...steps: [...Step<unknown>[], Step<T>]): Promise<T> {
    let result: unknown;
    for (const step of steps) result = await this.cluster.call(this.#work(step));
    return result as T;
  }

  /** Lets time pass until all of these have come. */
  answers<T>(...pending: Promise<T>[]): Promise<T[]> {
    return this.cluster.run(Promise.all(pending));
  }

  /** The checker stops here, since nothing that it holds the head to survives this. */
  loseTable(): void {
    const { table } = this.cluster;
    for (const log of this.checker.logs) log.deleted = true;
    for (const { pk, sk } of table.items()) table.delete({ pk, sk });
  }

  pause<T>(step: Step<T>, point: CallMatch) {
    return pauseAt(this.cluster, point, this.#work(step));
  }

  /** Freezes `step` at `point`, runs the others, and lets it finish. */
  async race<T>(step: Step<T>, point: CallMatch, meanwhile: readonly Step<unknown>[]): Promise<T> {
    const paused = await this.pause(step, point);
    for (const other of meanwhile) await this.run(other);
    return paused.resume();
  }

  /** A reader gets exactly these values, whichever in-sync replica it asks. */
  async reads(...values: (string | null)[]): Promise<void> {
    for (const replica of this.head.isr.filter((broker) => !this.cluster.down.has(broker))) {
      assert.deepEqual((await this.run(fetch({ replica }))).values, values);
    }
    assert.deepEqual((await this.run(fetch())).values, values);
  }

  #work<T>(step: Step<T>) {
    return async (ctx: Context) => step(ctx, this);
  }
}
