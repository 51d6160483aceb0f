import { deliverQueued } from "../../engine/leader/queue.ts";
import { checkMessage } from "../../local/queue/check-message.ts";
import type { Context } from "../../shared/ports/context.ts";
import type { Queue, QueueMessage } from "../../shared/ports/services.ts";

/** The FIFO queue with synchronous methods. `port` is the same queue as a `Queue`. */
export class MemoryQueue {
  /** Those not yet acknowledged, oldest first. */
  readonly messages: QueueMessage[] = [];
  readonly deadLetters: QueueMessage[] = [];
  readonly #seen = new Set<string>();
  readonly #inFlight = new Set<string>();
  readonly #failures = new Map<QueueMessage, number>();
  readonly #listeners = new Set<() => void>();
  readonly #attemptsMax: number;

  readonly port: Queue = { send: async (message) => this.send(message) };

  constructor({ attemptsMax = Number.POSITIVE_INFINITY } = {}) {
    this.#attemptsMax = attemptsMax;
  }

  send(message: QueueMessage): void {
    checkMessage(message);
    const identity = `${message.group} ${message.id}`;
    if (this.#seen.has(identity)) return;
    this.#seen.add(identity);
    this.messages.push(message);
    for (const listener of this.#listeners) listener();
  }

  /** The oldest message whose group has none in flight. It blocks its group until acknowledged or released. */
  receive(): QueueMessage | undefined {
    const message = this.messages.find(({ group }) => !this.#inFlight.has(group));
    if (message) this.#inFlight.add(message.group);
    return message;
  }

  /** The oldest messages of the groups that have none in flight. Acknowledge or release them all at one time. */
  receiveBatch(countMax: number): QueueMessage[] {
    const batch = this.messages.filter(({ group }) => !this.#inFlight.has(group)).slice(0, countMax);
    for (const { group } of batch) this.#inFlight.add(group);
    return batch;
  }

  acknowledge(message: QueueMessage): void {
    const at = this.messages.indexOf(message);
    if (at < 0) return;
    this.messages.splice(at, 1);
    this.#inFlight.delete(message.group);
  }

  /** Makes a received message visible again, or dead-letters it after its last attempt. */
  release(message: QueueMessage): void {
    const failures = (this.#failures.get(message) ?? 0) + 1;
    this.#failures.set(message, failures);
    this.#inFlight.delete(message.group);
    if (failures < this.#attemptsMax) return;
    this.acknowledge(message);
    this.deadLetters.push(message);
  }

  onSend(listener: () => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }
}

/** Runs the queue's worker, and rejects with the first failure that it reports. */
export async function deliverOrThrow(
  ctx: Context,
  messages: readonly Pick<QueueMessage, "group" | "body">[],
): Promise<void> {
  const [error] = (await deliverQueued(ctx, messages)).values();
  if (error) throw error;
}
