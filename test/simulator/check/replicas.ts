import { joinBatches, splitBatches, stampBatch } from "../../../shared/kafka/batch.ts";
import { encodeMarker, readTxnIndex } from "../../../shared/kafka/transactions.ts";
import { isMarkers } from "../../../shared/protocol/claims.ts";
import { type Entry, type Head, type Replica, replicaOn } from "../../../shared/protocol/head.ts";
import type { Producer } from "../../../shared/protocol/producers.ts";
import type { Segment } from "../../../shared/protocol/segment.ts";
import { decodeDocument } from "../../../shared/store/objects/document.ts";
import { type Chunk, type Manifest, parseList } from "../../../shared/store/objects/manifests.ts";
import {
  activeKey,
  manifestKey,
  packKey,
  packsFolder,
  partitionFolder,
  segmentKey,
} from "../../../shared/store/objects/object-keys.ts";
import type { Call } from "../kernel/call.ts";
import type { Cluster } from "../kernel/cluster.ts";
import { describeHead } from "./head-rules.ts";
import { SegmentContents, sameBytes } from "./segments.ts";
import type { TrueEntry, TrueLog } from "./true-log.ts";
import { Violation } from "./violation.ts";

/** A broker's objects as they would be had no fault touched them. */
type Ledger = Readonly<{ objects: Map<string, Uint8Array>; damaged: Set<string>; everDamaged: Set<string> }>;

type Snapshot = Readonly<{ producers: [number, Producer][] }>;

export type Sealed = Readonly<{ lists: readonly string[]; segments: readonly Segment[] }>;

const filesOf = ({ txnIndex }: Segment) =>
  ["log", "index", "timeindex", ...(txnIndex ? (["txnindex"] as const) : [])] as const;

/** An active object's offsets and epochs are placeholders outside the CRC, so a copy may carry a flipped bit there. */
function sameBatches(a: Uint8Array, b: Uint8Array): boolean {
  const blanked = (bytes: Uint8Array) => joinBatches(splitBatches(bytes).map((batch) => stampBatch(batch, 0, 0)));
  return sameBytes(a, b) || sameBytes(blanked(a), blanked(b));
}

const sliceOf = (pack: Uint8Array, { position, bytes }: Entry) => pack.subarray(position ?? 0, (position ?? 0) + bytes);

/** Markers have no object. */
const storedUnsealed = (log: TrueLog, { sealedEnd, end }: Replica) =>
  log.between(sealedEnd, end).filter(({ entry }) => !isMarkers(entry));

/** P4: each replica really holds what the head says it does, but for what a fault has destroyed. */
export class Replicas {
  readonly #cluster: Cluster;
  readonly #logs: readonly TrueLog[];
  readonly #isCompacted: (log: TrueLog) => boolean;
  readonly #ledgers = new Map<number, Ledger>();
  readonly #lists = new WeakMap<Uint8Array, Chunk>();
  readonly #contents = new SegmentContents();

  constructor(cluster: Cluster, logs: readonly TrueLog[], isCompacted: (log: TrueLog) => boolean) {
    this.#cluster = cluster;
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
    return this.#heldEntry(log, leader, entry);
  }

  /** Checks whatever the head now claims for a replica and did not before. */
  checkGains(log: TrueLog, before: Head): void {
    for (const replica of log.head.replicas) {
      const was = before.replicas.find(({ broker, since }) => broker === replica.broker && since === replica.since);
      if (was?.manifest !== replica.manifest || was.sealedEnd !== replica.sealedEnd) this.#checkSealed(log, replica);
      for (const { entry, bytes } of log.between(Math.max(replica.sealedEnd, was?.end ?? 0), replica.end)) {
        if (sameBatches(this.#heldEntry(log, replica, entry), bytes)) continue;
        throw new Violation("P4", `broker ${replica.broker} has other bytes for ${entry.objectId}`);
      }
    }
  }

  /** Every object that holds the replica's records, from its first offset up. */
  keysNeeded(log: TrueLog, broker: number): string[] {
    const replica = replicaOn(log.head, broker);
    if (!replica) return [];
    const present = this.#cluster.objectsOf(broker);
    const active = storedUnsealed(log, replica).map(({ entry }) => {
      const isInPack = entry.position !== null && present.has(packKey(entry.objectId));
      return isInPack ? packKey(entry.objectId) : activeKey(log.id, replica, entry.objectId);
    });
    return [...this.#sealedKeys(log, replica), ...active];
  }

  /** The manifest and the producer snapshot that it names, which outlive the replica's last segment. */
  stateKeys(log: TrueLog, broker: number): string[] {
    const replica = replicaOn(log.head, broker);
    if (!replica?.manifest) return [];
    const ids = [replica.manifest, this.#manifestOf(log, replica)?.producers?.id];
    return ids.flatMap((id) => (id === undefined ? [] : manifestKey(log.id, replica, id)));
  }

  /** What the replica has stored of the producer state. With no snapshot, it says that the state is empty. */
  producerState(log: TrueLog, replica: Replica) {
    const { damaged, objects } = this.#ledger(replica.broker);
    const manifest = this.#manifestOf(log, replica);
    const [listKey = "", key] = this.stateKeys(log, replica.broker);
    const isManifestDamaged = damaged.has(listKey);
    return {
      end: manifest?.producers?.end ?? manifest?.sealedEnd ?? 0,
      exists: key !== undefined && objects.has(key),
      isManifestDamaged,
      isDamaged: key !== undefined && (isManifestDamaged || damaged.has(key)),
      read: () =>
        new Map(key ? decodeDocument<Snapshot>("producer snapshot", this.#held(log, replica, key)).producers : []),
    };
  }

  /** The keys of a replica's manifest and its chunks, and the segments that they list. */
  sealed(log: TrueLog, replica: Replica): Sealed {
    const { logStart } = log.head;
    if (replica.manifest === null || replica.sealedEnd <= logStart) return { lists: [], segments: [] };
    const lists: string[] = [];
    const read = <List extends Chunk>(id: string): List => {
      lists.push(manifestKey(log.id, replica, id));
      return this.#list<List>(log, replica, id);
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
    const replica = replicaOn(log.head, broker);
    if (damaged.size === 0 || !replica) return true;
    if (this.#sealedKeys(log, replica).some((key) => damaged.has(key))) return false;
    return storedUnsealed(log, replica).every((placed) => {
      const own = activeKey(log.id, replica, placed.entry.objectId);
      return (this.#cluster.objectsOf(broker).has(own) && !damaged.has(own)) || this.#isIntactInPack(broker, placed);
    });
  }

  hasIntactCompleteReplica(log: TrueLog): boolean {
    return log.head.replicas.some(({ broker, end }) => end >= log.head.hw && this.isIntact(log, broker));
  }

  /** Whether a fault has ever touched this copy. */
  wasDamaged(log: TrueLog, { broker, since }: Replica): boolean {
    const folder = `${partitionFolder(log.id)}${since}/`;
    const { everDamaged } = this.#ledger(broker);
    const isInDamagedPack = ({ entry }: TrueEntry) => everDamaged.has(packKey(entry.objectId));
    return [...everDamaged].some((key) => key.startsWith(folder)) || log.appended.some(isInDamagedPack);
  }

  #onWrite({ broker = 0, key, bytes, keys = [] }: Call): void {
    const { objects, damaged } = this.#ledger(broker);
    if (bytes) {
      const held = objects.get(key);
      if (
        held &&
        /^packs\/|\/\d+\/\d+\//.test(key) &&
        !(key.includes("/active/") ? sameBatches : sameBytes)(held, bytes)
      ) {
        throw new Violation("P4", `${key} was overwritten with other bytes on broker ${broker}`);
      }
      objects.set(key, bytes);
      damaged.delete(key);
      return;
    }
    for (const log of this.#logs) {
      const replica = replicaOn(log.head, broker);
      const mayBeIts = (it: string) => it.startsWith(partitionFolder(log.id)) || it.startsWith(packsFolder);
      if (replica && !log.deleted && keys.some(mayBeIts)) this.#checkDeletion(log, replica, keys);
    }
    for (const deleted of keys) objects.delete(deleted);
  }

  #checkDeletion(log: TrueLog, replica: Replica, keys: readonly string[]): void {
    const { broker } = replica;
    const { objects, damaged } = this.#ledger(broker);
    // A snapshot is of no use once the manifest that names it is lost.
    const state = this.stateKeys(log, broker).slice(0, this.producerState(log, replica).isManifestDamaged ? 1 : 2);
    const needed = [...this.#sealedKeys(log, replica), ...state];
    for (const placed of storedUnsealed(log, replica)) {
      const [own, pack] = [activeKey(log.id, replica, placed.entry.objectId), packKey(placed.entry.objectId)];
      if (objects.has(own)) needed.push(own);
      else if (!damaged.has(pack)) needed.push(pack);
      else if (keys.includes(pack)) {
        // A damaged slice cannot be copied out, so the damage passes to the replica's own object.
        objects.set(own, placed.bytes);
        damaged.add(own);
      }
    }
    const lost = needed.find((it) => keys.includes(it));
    if (lost) throw new Violation("P4", `broker ${broker} still needed ${lost}: ${describeHead(log.head)}`);
  }

  #sealedKeys(log: TrueLog, replica: Replica): string[] {
    const { lists, segments } = this.sealed(log, replica);
    return [...lists, ...segments.flatMap((it) => filesOf(it).map((file) => segmentKey(log.id, replica, it, file)))];
  }

  #manifestOf(log: TrueLog, replica: Replica): Manifest | undefined {
    return replica.manifest === null ? undefined : this.#list<Manifest>(log, replica, replica.manifest);
  }

  #list<List extends Chunk>(log: TrueLog, replica: Replica, id: string): List {
    const bytes = this.#held(log, replica, manifestKey(log.id, replica, id));
    const list = this.#lists.get(bytes) ?? parseList(bytes, id);
    this.#lists.set(bytes, list);
    return list as List;
  }

  /** A flipped bit spoils only the slice that it is in. */
  #isIntactInPack(broker: number, { entry, bytes }: TrueEntry): boolean {
    const pack = this.#cluster.objectsOf(broker).get(packKey(entry.objectId));
    return pack !== undefined && sameBytes(sliceOf(pack, entry), bytes);
  }

  #heldEntry(log: TrueLog, replica: Replica, entry: Entry): Uint8Array {
    const markers = entry.claims.filter((claim) => claim.kind === "marker");
    if (markers.length > 0) return joinBatches(markers.map((claim) => encodeMarker(claim, entry.time)));
    const own = activeKey(log.id, replica, entry.objectId);
    if (entry.position === null || this.#ledger(replica.broker).objects.has(own)) return this.#held(log, replica, own);
    return sliceOf(this.#held(log, replica, packKey(entry.objectId)), entry);
  }

  #checkSealed(log: TrueLog, replica: Replica): void {
    const { segments } = this.sealed(log, replica);
    const files = segments.map((segment) => {
      const [bytes, , , txnIndex] = filesOf(segment).map((file) =>
        this.#held(log, replica, segmentKey(log.id, replica, segment, file)),
      );
      return { segment, bytes: bytes as Uint8Array, aborted: txnIndex ? readTxnIndex(txnIndex) : [] };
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
