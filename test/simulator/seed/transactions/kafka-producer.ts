import { commitInTransaction } from "../../../../engine/groups/classic/transactional-offsets.ts";
import { produceMany } from "../../../../engine/leader/produce-many.ts";
import { addToTransaction, endTransaction, initProducer } from "../../../../engine/transactions/coordinator.ts";
import { encodeBatch } from "../../../../shared/kafka/batch.ts";
import { asTransactional } from "../../../../shared/kafka/batch-header.ts";
import type { Outcome } from "../../../../shared/protocol/claims.ts";
import type { MemberOfGeneration } from "../../../../shared/protocol/groups/classic/requests.ts";
import type { Position } from "../../../../shared/protocol/groups/cursor.ts";
import type { PartitionId } from "../../../../shared/protocol/head.ts";
import type { ProducerIdentity } from "../../../../shared/protocol/transaction.ts";
import type { Output } from "../../check/outputs.ts";
import type { TrueLog } from "../../check/true-log.ts";
import { isLive, markerOf } from "../../check/true-transactions.ts";
import { Violation } from "../../check/violation.ts";
import { asRefusal, Connection, codeOf } from "../kafka-client.ts";
import { recordOf } from "../producers.ts";
import { processorGroup as group, type Scene } from "./scene.ts";

/** One epoch of a Kafka producer with a transactional id. Each request rejects if it is refused, or fails too often. */
export class KafkaProducer {
  readonly identity: ProducerIdentity;
  readonly #scene: Scene;
  readonly #coordinator: Connection;
  readonly #leader: Connection;
  readonly #sequences = new Map<TrueLog, number>();
  readonly #added = new Set<TrueLog>();

  private constructor(scene: Scene, identity: ProducerIdentity, coordinator: Connection) {
    this.identity = identity;
    this.#scene = scene;
    this.#coordinator = coordinator;
    this.#leader = new Connection(scene.world);
  }

  /** With `current` it is the same producer, which asks for a new epoch after a failure. */
  static async init(scene: Scene, name: string, current?: ProducerIdentity): Promise<KafkaProducer> {
    const { world } = scene;
    const timeoutMs = world.hasFaults ? world.random.pick([1_000, 8_000, 30_000]) : 30_000;
    const coordinator = new Connection(world);
    const identity = await coordinator.ask((call) => initProducer(call, { name, timeoutMs, current }));
    return new KafkaProducer(scene, identity, coordinator);
  }

  async send(output: Output): Promise<void> {
    const { random, hasFaults } = this.#scene.world;
    const { log } = output;
    // A faulty client writes to a partition that it has not added.
    if (!this.#added.has(log) && !(hasFaults && random.chance(0.03) && !this.#awaitsMarkerIn(log))) {
      await this.#coordinator.ask((call) => addToTransaction(call, this.identity, { partitions: [log.id] }));
      this.#added.add(log);
    }
    const firstSequence = this.#sequences.get(log) ?? 0;
    await this.#produce(output, firstSequence);
    this.#sequences.set(log, firstSequence + 1);
  }

  async sendOffset(member: MemberOfGeneration, id: PartitionId, position: Position): Promise<void> {
    const commits = [{ id, ...position, metadata: "" }];
    await this.#coordinator.ask((call) => addToTransaction(call, this.identity, {}));
    await this.#leader.ask((call) => commitInTransaction(call, this.identity, { ...member, group }, commits));
  }

  async end(outcome: Outcome): Promise<void> {
    await this.#coordinator.ask((call) => endTransaction(call, this.identity, outcome));
    this.#added.clear();
  }

  /** Until the marker comes, a batch that skips the coordinator would join the producer's last transaction. */
  #awaitsMarkerIn(log: TrueLog): boolean {
    const own = [...log.transactions.all].filter(({ producerId }) => producerId === this.identity.producerId);
    return own.some((transaction) => transaction.batches.some(isLive) && !markerOf(transaction));
  }

  async #produce(output: Output, firstSequence: number): Promise<void> {
    const { world, producers } = this.#scene;
    const { log, value } = output;
    const { name, producerId, epoch: producerEpoch } = this.identity;
    const plain = encodeBatch([recordOf(value, Math.floor(world.cluster.now))], { codec: "uncompressed" });
    const { bytes, count, maxTimestamp } = asTransactional(plain, producerId, producerEpoch);
    const request = {
      id: log.id,
      payload: { bytes, count, maxTimestamp, digest: "" },
      acks: "all",
      sequence: { producerId, producerEpoch, firstSequence },
      transaction: { name },
    } as const;
    const mayBeForgotten = () => world.checker.producerStateOf(log).mayHaveForgotten(producerId, producerEpoch);
    let tries = 0;
    output.mayRepeat = () => tries > 1 && mayBeForgotten();
    const producing = this.#leader.ask(async ({ ctx }) => {
      tries++;
      world.cluster.trace?.(`${name} produces ${value.serial} ${JSON.stringify(request.sequence)}`);
      const [outcome] = await produceMany(ctx, [{ ...request, timeoutMs: producers.pickTimeoutMs() }]);
      if (outcome?.kind === "failed") throw outcome.error;
    });
    await producing.catch((error: unknown) => {
      const refusal = asRefusal(error);
      const isFalse = codeOf(refusal) === "OUT_OF_ORDER_SEQUENCE_NUMBER" && !log.deleted && !mayBeForgotten();
      throw isFalse ? new Violation("sequence", refusal.message) : refusal;
    });
  }
}
