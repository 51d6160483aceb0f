import type { Database as Store } from "lmdb";
import { LRUCache } from "lru-cache";
import type { Queue, QueueMessage } from "../../shared/ports/services.ts";
import type { Database } from "../database.ts";
import { checkMessage } from "./check-message.ts";

type Place = [group: string, sequence: number];
export type StoredMessage = Readonly<{ group: string; sequence: number; body: string }>;

/** SQS's window. A resend comes from the process that sent first, so memory is enough. */
const deduplicationMs = 5 * 60_000;
const rememberedSendsMax = 50_000;
const movesPerCommitMax = 100;

const placeOf = ({ group, sequence }: StoredMessage): Place => [group, sequence];

/** A message stays until it is removed, so one that a crash interrupts is delivered again. */
export class LmdbQueue implements Queue {
  readonly #database: Database;
  readonly #waiting: Store<string, Place>;
  readonly #dead: Store<string, Place>;
  readonly #sends = new LRUCache<string, Promise<void>>({
    max: rememberedSendsMax,
    ttl: deduplicationMs,
    ttlAutopurge: true,
  });
  #listener = (_group: string) => {};
  #lastSequence = 0;

  constructor(database: Database) {
    this.#database = database;
    this.#waiting = database.root.openDB("queue", { encoding: "string" });
    this.#dead = database.root.openDB("dead-letters", { encoding: "string" });
    for (const store of [this.#waiting, this.#dead]) {
      for (const [, sequence] of store.getKeys()) this.#lastSequence = Math.max(this.#lastSequence, sequence);
    }
  }

  async send(message: QueueMessage): Promise<void> {
    checkMessage(message);
    const identity = `${message.group} ${message.id}`;
    const sent = this.#sends.get(identity) ?? this.#database.write(() => this.#append(message.group, message.body));
    this.#sends.set(identity, sent);
    await sent.catch((error: unknown) => {
      this.#sends.delete(identity);
      throw error;
    });
    this.#listener(message.group);
  }

  /** Names each group that has messages now, and then the group of each new one. */
  listen(listener: (group: string) => void): void {
    this.#listener = listener;
    for (const [group] of this.#waiting.getKeys()) listener(group);
  }

  oldest(group: string, limit: number): StoredMessage[] {
    const range = { start: [group, 0], end: [group, Number.MAX_SAFE_INTEGER], limit };
    return this.#database.read(() => messagesOf(this.#waiting.getRange(range)));
  }

  remove(messages: readonly StoredMessage[]): Promise<void> {
    return this.#database.write(() => {
      for (const message of messages) this.#waiting.removeSync(placeOf(message));
    });
  }

  deadLetter(message: StoredMessage): Promise<void> {
    return this.#database.write(() => {
      this.#dead.putSync(placeOf(message), message.body);
      this.#waiting.removeSync(placeOf(message));
    });
  }

  countDeadLetters(): number {
    return this.#database.read(() => this.#dead.getKeysCount());
  }

  /** Puts the dead letters at the back of the queue, and says how many there were. */
  async redrive(): Promise<number> {
    const count = this.countDeadLetters();
    for (let moved = 0; moved < count; moved += movesPerCommitMax) {
      const groups = await this.#database.write(() =>
        messagesOf(this.#dead.getRange({ limit: movesPerCommitMax })).map((message) => {
          this.#append(message.group, message.body);
          this.#dead.removeSync(placeOf(message));
          return message.group;
        }),
      );
      for (const group of groups) this.#listener(group);
    }
    return count;
  }

  #append(group: string, body: string): void {
    this.#waiting.putSync([group, ++this.#lastSequence], body);
  }
}

function messagesOf(rows: Iterable<{ key: Place; value: string }>): StoredMessage[] {
  return Array.from(rows, ({ key: [group, sequence], value: body }) => ({ group, sequence, body }));
}
