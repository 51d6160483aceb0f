import { fetchBatches, recordsOf } from "../../../../engine/leader/fetch.ts";
import { fetchOffsets } from "../../../../engine/service/classic-offsets.ts";
import { LogError } from "../../../../shared/errors.ts";
import type { Position } from "../../../../shared/protocol/groups/cursor.ts";
import type { PartitionId } from "../../../../shared/protocol/head.ts";
import { administrator } from "../../../../shared/protocol/scopes.ts";
import type { ProducerIdentity } from "../../../../shared/protocol/transaction.ts";
import type { Sent } from "../../check/outputs.ts";
import { ClassicMember } from "../classic-member.ts";
import { asRefusal, codeOf, filteredByClient } from "../kafka-client.ts";
import { KafkaProducer } from "./kafka-producer.ts";
import { processorGroup as group, limits, type Processors, type Scene } from "./scene.ts";

/** One run of an application that consumes in a classic group, and commits its output with its offsets. */
class KafkaProcessor {
  readonly member: ClassicMember;
  readonly #scene: Scene;
  readonly #name: string;
  /** Kept from one transaction to the next, as long as those commit and the partitions stay its own. */
  readonly #positions = new Map<number, number>();
  #producer: KafkaProducer | undefined;
  /** Its producer until that failed, in a way that a new epoch mends. */
  #failed: ProducerIdentity | undefined;

  constructor(scene: Scene, name: string) {
    this.member = new ClassicMember(scene.world, group, scene.inputLogs.length);
    this.#scene = scene;
    this.#name = name;
  }

  /** `pause` is called between the transaction's requests. */
  async process(maxRecords: number, pause: () => Promise<void> | undefined): Promise<void> {
    try {
      this.#producer ??= await KafkaProducer.init(this.#scene, this.#name, this.#failed);
      if (await this.member.keepUp()) this.#positions.clear();
      for (const partition of this.member.own ?? [])
        await this.#processOne(this.#producer, partition, maxRecords, pause);
    } catch (error) {
      const isFenced = codeOf(asRefusal(error)) === "PRODUCER_FENCED";
      if (isFenced) this.#scene.world.cluster.count("producer fenced");
      this.member.hear(error);
      this.#failed = isFenced ? undefined : (this.#producer?.identity ?? this.#failed);
      this.#producer = undefined;
      this.#positions.clear();
    }
  }

  async #processOne(producer: KafkaProducer, partition: number, maxRecords: number, pause: () => unknown) {
    const scene = this.#scene;
    const { cluster, random, hasFaults } = scene.world;
    const { id } = scene.inputAt(partition, 0).log;
    const offset = this.#positions.get(partition) ?? (await this.#stableOffset(id));
    if (offset === undefined) return;
    this.#positions.set(partition, offset);
    const read = { id, offset, maxRecords, maxBytes: 1 << 20, waitMs: 0, unfiltered: true };
    const fetched = await this.member.connection.ask(({ ctx }) => fetchBatches(ctx, read));
    if (fetched.nextOffset === offset) return;
    const inputs = [...recordsOf(filteredByClient(fetched))].map((record) => scene.inputAt(partition, record.offset));
    const sent: Sent = inputs.length > 0 ? scene.begin(inputs) : { inputs, outputs: [], told: "nothing" };
    const next: Position = { offset: fetched.nextOffset, leaderEpoch: fetched.leaderEpoch };
    const steps = [
      ...sent.outputs.map((output) => () => producer.send(output)),
      () => producer.sendOffset(this.member.identity, id, next),
    ];
    const outcome = hasFaults && random.chance(0.25) ? "abort" : "commit";
    sent.told = "aborted";
    for (const step of outcome === "commit" ? steps : steps.slice(0, random.between(1, steps.length))) {
      await step();
      await pause();
    }
    if (outcome === "commit") sent.told = "nothing";
    await producer.end(outcome);
    cluster.count(`Kafka ${outcome}`);
    if (outcome === "abort") return;
    sent.told = "committed";
    this.#positions.set(partition, next.offset);
  }

  /** Undefined while a transaction's offset is pending. */
  async #stableOffset(id: PartitionId): Promise<number | undefined> {
    const [cursor] = await this.member.connection.ask(({ ctx }) =>
      fetchOffsets({ ctx, caller: administrator, limits }, { group }, [id], true),
    );
    if (cursor instanceof LogError) throw cursor;
    return cursor?.pending ? undefined : (cursor?.committed?.offset ?? 0);
  }
}

/** Two of Kafka's consume-transform-produce loops. One that hangs is replaced, and later goes on as a zombie. */
export function startKafkaProcessors(scene: Scene): Processors {
  const { world } = scene;
  const { cluster, random } = world;
  // A successor with another transactional id fences nobody, and then only the group's generation stops the zombie.
  const keepsName = random.chance(0.5);
  const start = (seat: number) => new KafkaProcessor(scene, keepsName ? `seat${seat}` : random.text(6));
  const seats = [start(0), start(1)] as [KafkaProcessor, KafkaProcessor];

  function operate(seat: 0 | 1): Promise<unknown> {
    const processor = seats[seat];
    return new Promise((resolve) => {
      const pause = () => {
        if (seats[seat] !== processor || !world.hasFaults || random.chance(0.9)) return undefined;
        seats[seat] = start(seat);
        resolve(undefined);
        return scene.hang();
      };
      world.act(processor.process(random.between(1, 2), pause).then(resolve));
    }).then(() => cluster.sleep(20));
  }

  let leaving: Promise<unknown> | undefined;
  return {
    operations: [() => operate(0), () => operate(1)],
    async advance() {
      leaving ??= seats[1].member.leave();
      await leaving;
      await seats[0].process(1_000, () => undefined);
    },
    stop: () => Promise.all(seats.map(({ member }) => member.leave())),
  };
}
