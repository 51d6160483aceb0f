import { createHash, randomInt, randomUUID } from "node:crypto";
import { CairnlogError } from "../../client/errors.ts";
import { append, type ProduceOptions } from "../../client/produce.ts";
import { type EncodedRecord, partitionFor } from "../../client/producer-record.ts";
import { idempotencyWindowMs } from "../../client/retry.ts";
import type { Transport } from "../../client/transport.ts";
import type { Topic } from "../../client/types.ts";
import { mapLimited } from "../../shared/concurrency.ts";
import { limits } from "../../shared/limits.ts";
import { UserError } from "../user-error.ts";
import type { Chunker, Entry, Position } from "./entries.ts";
import { findInLog } from "./find-chunk.ts";
import type { Journal, Plan, Progress } from "./journal.ts";

const requestsMax = 8;

type Destination = Readonly<{ transport: Transport; topic: Topic; options: ProduceOptions; journal?: Journal }>;

/**
 * Sends one chunk at a time, which keeps order in every partition. Each chunk's plan reaches the journal before its
 * first request leaves, so however the input was cut and whenever the process died, the next run repeats the same
 * requests under the same key.
 */
export class Importer {
  stored = 0;
  lastStored: Position | undefined;
  /** The end of a chunk that may be stored, in whole or in part. */
  lastInDoubt: Position | undefined;
  readonly #to: Destination;
  readonly #floors: number[];
  readonly #hash = createHash("sha256");
  #keylessTurn: number;

  constructor(destination: Destination) {
    this.#to = destination;
    this.#floors = destination.topic.partitions.map(({ logEndOffset }) => logEndOffset);
    this.#keylessTurn = randomInt(this.#floors.length);
  }

  /** Reads past what an earlier run stored, and gives the chunk that it left in doubt. Nothing is sent. */
  async skip(chunker: Chunker, { stored, pending, digest }: Progress): Promise<Entry[]> {
    let last: Position | undefined;
    for (let left = stored; left > 0; ) {
      const passed = await chunker.take({ countMax: Math.min(left, limits.recordsPerRequestMax) });
      if (passed.length === 0) break;
      this.#absorb(passed);
      left -= passed.length;
      last = passed.at(-1);
    }
    const chunk = await chunker.take({ countMax: pending?.count ?? 0 });
    this.#absorb(chunk);
    if (this.#digest() !== digest) {
      throw new UserError(
        `An interrupted import of this input had got through ${stored + (pending?.count ?? 0)} records, and those or ` +
          "the flags have changed since. Put them back to resume, or pass --restart to store everything, even if twice.",
      );
    }
    this.stored = stored;
    this.lastStored = last;
    this.lastInDoubt = chunk.at(-1);
    return chunk;
  }

  /** Makes sure of a chunk that an earlier run may have stored. */
  async settle(chunk: readonly Entry[], plan: Plan, resend: boolean): Promise<void> {
    const parts = partsOf(chunk, plan);
    if (Date.now() - plan.sentAt > idempotencyWindowMs) {
      for (const [partition, records] of parts) {
        const floor = plan.floors?.[partition];
        const place = { topic: this.#to.topic.name, partition };
        const fate = floor === undefined ? "unknown" : await findInLog(this.#to.transport, place, floor, records);
        if (fate === "stored") parts.delete(partition);
        if (fate !== "unknown" || resend) continue;
        throw new UserError(
          `The import stopped too long ago for the server to recognise a repeat, and partition ${partition} does not ` +
            "show whether its last records arrived. Pass --resend to send those again, at the risk of duplicates.",
        );
      }
    }
    const [failure] = await this.#send(parts, plan);
    if (failure) throw failure;
    this.#count(chunk);
  }

  async store(chunk: readonly Entry[]): Promise<void> {
    const { journal, options } = this.#to;
    const before = { stored: this.stored, pending: null, digest: this.#digest() };
    const plan: Plan = {
      idempotencyKey: randomUUID(),
      count: chunk.length,
      partitionCount: this.#floors.length,
      keylessPartition: this.#keylessTurn++ % this.#floors.length,
      // With acks=0 nobody learns where the chunks before it ended.
      floors: options.acks === 0 ? null : [...this.#floors],
      sentAt: Date.now(),
    };
    this.#absorb(chunk);
    await journal?.write({ stored: this.stored, pending: plan, digest: this.#digest() });
    const parts = partsOf(chunk, plan);
    const failures = await this.#send(parts, plan);
    if (failures.length === 0) return this.#count(chunk);
    const untouched = failures.filter((failure) => failure instanceof CairnlogError && failure.written === "no");
    // A chunk that was refused whole may be edited before the next run.
    if (untouched.length < parts.size) this.lastInDoubt = chunk.at(-1);
    else await (this.stored === 0 ? journal?.clear() : journal?.write(before));
    throw failures[0];
  }

  /** Gives the failures. Once a part has failed, those not yet begun fail with it. */
  async #send(parts: ReadonlyMap<number, readonly EncodedRecord[]>, { idempotencyKey }: Plan): Promise<unknown[]> {
    const { transport, topic, options } = this.#to;
    const failures: unknown[] = [];
    await mapLimited([...parts], requestsMax, async ([partition, records]) => {
      try {
        if (failures.length > 0) throw new CairnlogError("PRODUCER_STOPPED", "Not sent.");
        const { baseOffset } = await append(transport, topic.name, partition, records, { ...options, idempotencyKey });
        this.#floors[partition] = Math.max(this.#floors[partition] ?? 0, (baseOffset ?? 0) + records.length);
      } catch (error) {
        failures.push(error);
      }
    });
    return failures;
  }

  #absorb(chunk: readonly Entry[]): void {
    this.#hash.update(chunk.map(({ record, origin }) => `${record.partition},${origin}${record.json}`).join(""));
  }

  #digest(): string {
    return this.#hash.copy().digest("base64url");
  }

  #count(chunk: readonly Entry[]): void {
    this.stored += chunk.length;
    this.lastStored = chunk.at(-1) ?? this.lastStored;
    this.lastInDoubt = undefined;
  }
}

/** Keyless records that were read from one partition stay together, and so in order. */
function partsOf(chunk: readonly Entry[], { partitionCount, keylessPartition }: Plan): Map<number, EncodedRecord[]> {
  const parts = new Map<number, EncodedRecord[]>();
  for (const { record, origin } of chunk) {
    const partition = partitionFor(record, partitionCount) ?? (origin ?? keylessPartition) % partitionCount;
    const part = parts.get(partition) ?? [];
    parts.set(partition, part);
    part.push(record);
  }
  return parts;
}
