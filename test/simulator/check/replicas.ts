import { joinBatches, splitBatches, stampBatch } from "../../../shared/kafka/batch.ts";
import type { Entry, Head, Replica } from "../../../shared/protocol/head.ts";
import type { Segment } from "../../../shared/protocol/segment.ts";
import { type Chunk, type Manifest, parseList } from "../../../shared/store/objects/manifests.ts";
import { activeKey, manifestKey, partitionFolder, segmentKey } from "../../../shared/store/objects/object-keys.ts";
import type { Call } from "../kernel/call.ts";
import type { Cluster } from "../kernel/cluster.ts";
import { describeHead } from "./head-rules.ts";
import { SegmentContents, sameBytes } from "./segments.ts";
import type { TrueLog } from "./true-log.ts";
import { Violation } from "./violation.ts";

/** A broker's objects as they would be had no fault touched them. */
type Ledger = Readonly<{ objects: Map<string, Uint8Array>; damaged: Set<string>; everDamaged: Set<string> }>;

export type Sealed = Readonly<{ lists: readonly string[]; segments: readonly Segment[] }>;

const segmentFiles = ["log", "index", "timeindex"] as const;

/** An active object's offsets and epochs are placeholders outside the CRC, so a copy may carry a flipped bit there. */
function sameBatches(a: Uint8Array, b: Uint8Array): boolean {
  const blanked = (bytes: Uint8Array) => joinBatches(splitBatches(bytes).map((batch) => stampBatch(batch, 0, 0)));
  return sameBytes(a, b) || sameBytes(blanked(a), blanked(b));
}

/** P4: each replica really holds what the head says it does, but for what a fault has destroyed. */
export class Replicas {
  readonly #logs: readonly TrueLog[];
  readonly #isCompacted: (log: TrueLog) => boolean;
  readonly #ledgers = new Map<number, Ledger>();
  readonly #lists = new WeakMap<Uint8Array, Chunk>();
  readonly #contents = new SegmentContents();

  constructor(cluster: Cluster, logs: readonly TrueLog[], isCompacted: (log: TrueLog) => boolean) {
    this.#logs = logs;
    this.#isCompacted = isCompacted;
    cluster.callObservers.push((call) => call.writes && call.service === "objects" && this.#onWrite(call));
    cluster.damageObservers.push((broker, key) => {
      this.#ledger(broker).damaged.add(key);
      this.#ledger(broker).everDamaged.add(key);
    });
  }

  /** The bytes of an entry that has just been appended, which its leader must hold. */
  appendedBytes(log: TrueLog, entry: Entry): Uint8Array {
    const leader = log.head.replicas.find(({ broker }) => broker === log.head.leader);
    if (!leader) throw new Violation("P5", `an entry was appended with no leader: ${describeHead(log.head)}`);
    return this.#held(log, leader, activeKey(log.id, leader, entry.objectId));
  }

  /** Checks whatever the head now claims for a replica and did not before. */
  checkGains(log: TrueLog, before: Head): void {
    for (const replica of log.head.replicas) {
      const was = before.replicas.find(({ broker, since }) => broker === replica.broker && since === replica.since);
      if (was?.manifest !== replica.manifest || was.sealedEnd !== replica.sealedEnd) this.#checkSealed(log, replica);
      for (const { entry, bytes } of log.between(Math.max(replica.sealedEnd, was?.end ?? 0), replica.end)) {
        const key = activeKey(log.id, replica, entry.objectId);
        if (!sameBatches(this.#held(log, replica, key), bytes)) throw new Violation("P4", `${key} has other bytes`);
      }
    }
  }

  /** Every object that makes up the replica, from its first offset up. */
  keysNeeded(log: TrueLog, broker: number): string[] {
    const replica = log.head.replicas.find((it) => it.broker === broker);
    if (!replica) return [];
    const { lists, segments } = this.sealed(log, replica);
    const keys = [...lists];
    for (const segment of segments)
      for (const file of segmentFiles) keys.push(segmentKey(log.id, replica, segment, file));
    for (const { entry } of log.between(replica.sealedEnd, replica.end)) {
      keys.push(activeKey(log.id, replica, entry.objectId));
    }
    return keys;
  }

  /** The keys of a replica's manifest and its chunks, and the segments that they list. */
  sealed(log: TrueLog, replica: Replica): Sealed {
    const { logStart } = log.head;
    if (replica.manifest === null || replica.sealedEnd <= logStart) return { lists: [], segments: [] };
    const lists: string[] = [];
    const read = <List extends Chunk>(id: string): List => {
      const key = manifestKey(log.id, replica, id);
      const bytes = this.#held(log, replica, key);
      const list = this.#lists.get(bytes) ?? parseList(bytes, id);
      this.#lists.set(bytes, list);
      lists.push(key);
      return list as List;
    };
    const manifest = read<Manifest>(replica.manifest);
    const listed = [
      ...manifest.chunks.filter(({ endOffset }) => endOffset > logStart).map(({ id }) => read(id)),
      manifest,
    ].flatMap(({ segments }) => segments);
    return { lists, segments: listed.filter(({ endOffset }) => endOffset > logStart) };
  }

  isIntact(log: TrueLog, broker: number): boolean {
    const { damaged } = this.#ledger(broker);
    return damaged.size === 0 || !this.keysNeeded(log, broker).some((key) => damaged.has(key));
  }

  hasIntactCompleteReplica(log: TrueLog): boolean {
    return log.head.replicas.some(({ broker, end }) => end >= log.head.hw && this.isIntact(log, broker));
  }

  /** Whether a fault has ever touched this copy. */
  wasDamaged(log: TrueLog, { broker, since }: Replica): boolean {
    const folder = `${partitionFolder(log.id)}${since}/`;
    return [...this.#ledger(broker).everDamaged].some((key) => key.startsWith(folder));
  }

  #onWrite({ broker = 0, key, bytes, keys = [] }: Call): void {
    const { objects, damaged } = this.#ledger(broker);
    if (bytes) {
      const held = objects.get(key);
      if (held && /\/\d+\/\d+\//.test(key) && !(key.includes("/active/") ? sameBatches : sameBytes)(held, bytes)) {
        throw new Violation("P4", `${key} was overwritten with other bytes on broker ${broker}`);
      }
      objects.set(key, bytes);
      damaged.delete(key);
      return;
    }
    for (const log of this.#logs) {
      if (log.deleted || !keys.some((it) => it.startsWith(partitionFolder(log.id)))) continue;
      const needed = this.keysNeeded(log, broker).find((it) => keys.includes(it));
      if (needed) throw new Violation("P4", `broker ${broker} still needed ${needed}: ${describeHead(log.head)}`);
    }
    for (const deleted of keys) objects.delete(deleted);
  }

  #checkSealed(log: TrueLog, replica: Replica): void {
    const { segments } = this.sealed(log, replica);
    const files = segments.map((segment) => {
      const [bytes] = segmentFiles.map((file) => this.#held(log, replica, segmentKey(log.id, replica, segment, file)));
      return { segment, bytes: bytes as Uint8Array };
    });
    this.#contents.check(log, replica, files, this.#isCompacted(log));
  }

  #held(log: TrueLog, { broker }: Replica, key: string): Uint8Array {
    const bytes = this.#ledger(broker).objects.get(key);
    if (!bytes) throw new Violation("P4", `broker ${broker} lacks ${key}: ${describeHead(log.head)}`);
    return bytes;
  }

  #ledger(broker: number): Ledger {
    const ledger = this.#ledgers.get(broker) ?? { objects: new Map(), damaged: new Set(), everDamaged: new Set() };
    this.#ledgers.set(broker, ledger);
    return ledger;
  }
}
