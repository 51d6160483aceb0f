import type { AddressedRecord } from "../../../../engine/records/json-record.ts";
import { type Input, type Output, Outputs, type Sent } from "../../check/outputs.ts";
import type { TrueLog } from "../../check/true-log.ts";
import { type Producers, recordOf } from "../producers.ts";
import type { World } from "../world.ts";

export const inputTopic = "in";
export const processorGroup = "processors";
export const limits = { readMsMax: 25_000, responseBytesMax: 1 << 20 };

/** Processors read `in`, and write to the topic that the other clients use and the faults aim at. */
export type Processors = Readonly<{
  operations: readonly (() => Promise<unknown>)[];
  /** Takes the group further, once the faults have stopped. */
  advance(): Promise<unknown>;
  stop(): Promise<unknown>;
}>;

/** What the clients that send transactions share. */
export class Scene {
  readonly world: World;
  readonly producers: Producers;
  readonly outputs: Outputs;
  readonly inputLogs: readonly TrueLog[];

  constructor(world: World, producers: Producers) {
    this.world = world;
    this.producers = producers;
    this.outputs = new Outputs(world.cluster, world.checker);
    this.inputLogs = world.checker.logs
      .filter(({ id }) => id.topic === inputTopic)
      .sort((a, b) => a.id.partition - b.id.partition);
  }

  /** A transaction with new values, so that two tries at one input can be told apart. It also writes to `more`. */
  begin(inputs: readonly Input[], more: readonly TrueLog[] = []): Sent {
    const { random, logs, history, checker } = this.world;
    // While the topic is being made again, a client still writes to the one that it knows.
    const known = logs.length > 0 ? logs : checker.logs.slice(0, 1);
    const targets = Array.from({ length: random.between(1, 3) }, () => random.pick(known));
    const outputs = [...targets, ...more].map((log) => ({ log, value: this.producers.newValue() }));
    for (const { value } of outputs) history.outputs?.add(value.serial);
    const sent: Sent = { inputs, outputs, told: "nothing" };
    this.outputs.sent.push(sent);
    this.world.operations++;
    return sent;
  }

  inputAt(partition: number, offset: number): Input {
    return { log: this.inputLogs[partition] as TrueLog, offset };
  }

  addressed({ log: { id }, value }: Output): AddressedRecord {
    return { ...recordOf(value, Math.floor(this.world.cluster.now)), topic: id.topic, partition: id.partition };
  }

  /** How long a process hangs before it goes on as a zombie, with its successor already at work. */
  hang(): Promise<void> {
    const { cluster, random } = this.world;
    cluster.count("zombie");
    return cluster.sleep(random.spread(50, 12_000));
  }
}
