// What Kafka's clients do by themselves, whatever they are used for.

import type { Fetched } from "../../../engine/leader/fetch.ts";
import type { TransactionCall } from "../../../engine/transactions/coordinator.ts";
import { LogError } from "../../../shared/errors.ts";
import { decodeRecords } from "../../../shared/kafka/batch.ts";
import { belongsToTransaction, isControl, producerOf } from "../../../shared/kafka/batch-header.ts";
import { GroupRefusal } from "../../../shared/protocol/groups/classic/state.ts";
import { StoreError } from "../../../shared/store-error.ts";
import { Deadline } from "../../../shared/waiting.ts";
import type { LongLived } from "../kernel/long-lived.ts";
import { isFailure, type World } from "./world.ts";

export type Refusal = LogError | StoreError | GroupRefusal;

const triesMax = 4;
const requestMsMax = 15_000;
const patienceMsMax = 45_000;

/** For `catch`. Anything else is a bug, or a broken promise. */
export function asRefusal(error: unknown): Refusal {
  if (isFailure(error) || error instanceof GroupRefusal) return error;
  throw error;
}

export const codeOf = (refusal: Refusal): string => (refusal instanceof StoreError ? "" : refusal.code);

/** A client's connection to a gateway. When it gives up on one, the request goes on there, and it tries another. */
export class Connection {
  readonly #world: World;
  #gateway: LongLived | undefined;

  constructor(world: World) {
    this.#world = world;
  }

  /** Sends the request again while that may help, and then rejects with the last refusal. */
  async ask<T>(work: (call: TransactionCall) => Promise<T>): Promise<T> {
    const { cluster, random } = this.#world;
    for (let tries = 1; ; tries++) {
      const answer = await this.#send(work);
      if ("value" in answer) return answer.value;
      const { refusal } = answer;
      cluster.trace?.(`a Kafka client hears: ${refusal.message}`);
      const isRetriable = refusal instanceof StoreError || (refusal instanceof LogError && refusal.retriable);
      if (!isRetriable || tries === triesMax) throw refusal;
      await cluster.sleep(random.spread(1, 50) * 3 ** tries);
    }
  }

  async #send<T>(work: (call: TransactionCall) => Promise<T>): Promise<{ value: T } | { refusal: Refusal }> {
    const world = this.#world;
    const { cluster, random } = world;
    const socket = new AbortController();
    this.#gateway ??= world.anyProcess();
    const answer = this.#gateway
      .invoke((ctx) => work({ ctx, signal: socket.signal, deadline: new Deadline(ctx.clock, requestMsMax) }))
      .then(
        (value) => ({ value }),
        (error: unknown) => ({ refusal: asRefusal(error) }),
      );
    world.act(answer);
    const patienceMs = world.hasFaults && random.chance(0.3) ? random.spread(20, 3_000) : patienceMsMax;
    const silence = cluster.sleep(patienceMs).then(() => undefined);
    const heard = (await Promise.race([answer, silence])) ?? { refusal: new StoreError("unknown", "no answer") };
    if ("refusal" in heard && heard.refusal instanceof StoreError) {
      socket.abort();
      this.#gateway = undefined;
    }
    return heard;
  }
}

/** As Java's consumer does it: a producer's batches are dropped from an aborted first offset up to its next abort marker. */
export function filteredByClient(fetched: Fetched): Fetched {
  const toCome = fetched.aborted.toSorted((a, b) => b.firstOffset - a.firstOffset);
  const aborting = new Set<number | undefined>();
  const batches = fetched.batches.filter((batch) => {
    if (!belongsToTransaction(batch)) return true;
    while ((toCome.at(-1)?.firstOffset ?? Infinity) < batch.endOffset) aborting.add(toCome.pop()?.producerId);
    const { producerId } = producerOf(batch);
    if (!isControl(batch)) return !aborting.has(producerId);
    if (decodeRecords(batch)[0]?.key?.[3] === 0) aborting.delete(producerId);
    return false;
  });
  return { ...fetched, batches };
}
