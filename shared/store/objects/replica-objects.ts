import { CorruptData } from "../../kafka/record.ts";
import type { Context } from "../../ports/context.ts";
import { objectsOf } from "../../ports/context.ts";
import type { ByteRange } from "../../ports/objects.ts";
import type { BrokerId, Head, Replica } from "../../protocol/head.ts";
import { StoreError } from "../../store-error.ts";

/** One replica as one head describes it. */
export type ReplicaView = Readonly<{
  ctx: Context;
  head: Head;
  replica: Replica;
  /** Read the store even for what is cached, as a check for damage must. */
  uncached?: boolean;
  /** The reader wants the records, and not this replica's copy of them, so this process's memory will do. */
  anyCopy?: boolean;
}>;

/** An object that the head names is missing or corrupt. It is lost only if a fresh head still names it. */
export class Unreadable extends Error {
  override readonly name = "Unreadable";
  readonly broker: BrokerId;
  readonly offset: number;

  constructor(broker: BrokerId, offset: number, message: string) {
    super(message);
    this.broker = broker;
    this.offset = offset;
  }
}

/** A store's failure, with the broker that it counts against. */
export class BrokerError extends StoreError {
  readonly broker: BrokerId;

  constructor(broker: BrokerId, cause: StoreError) {
    super(cause.failure, `broker ${broker}: ${cause.message}`, { cause });
    this.broker = broker;
  }
}

export const blaming = (broker: BrokerId) => (error: unknown) => {
  throw error instanceof StoreError ? new BrokerError(broker, error) : error;
};

export function putObject({ ctx, replica }: ReplicaView, key: string, bytes: Uint8Array): Promise<void> {
  return objectsOf(ctx, replica.broker).put(key, bytes).catch(blaming(replica.broker));
}

export type ObjectRead<T> = Readonly<{
  key: string;
  range?: ByteRange;
  /** The first offset that depends on this object. */
  offset: number;
  /** Throws `CorruptData` unless the bytes are exactly right. */
  parse: (bytes: Uint8Array) => T;
}>;

export async function readObject<T>({ ctx, replica }: ReplicaView, read: ObjectRead<T>): Promise<T> {
  const { broker } = replica;
  const bytes = await objectsOf(ctx, broker).get(read.key, read.range).catch(blaming(broker));
  if (!bytes) throw new Unreadable(broker, read.offset, `${read.key} is missing on broker ${broker}`);
  try {
    return read.parse(bytes);
  } catch (error) {
    if (!(error instanceof CorruptData)) throw error;
    throw new Unreadable(broker, read.offset, `${read.key} is corrupt on broker ${broker}: ${error.message}`);
  }
}

/** Objects with one `slot` replace each other, so only the last of them is kept. */
export type CacheKey = Readonly<{ key: string; slot?: string | undefined }>;

/** For small objects that are read often. A key always holds the same kind of thing, hence the cast. */
export async function readCached<T extends object>(view: ReplicaView, read: ObjectRead<T> & CacheKey): Promise<T> {
  const cached = view.uncached ? undefined : view.ctx.caches.objects.get(slotOf(view, read));
  if (cached?.key === read.key) return cached.parsed as T;
  return readObject(view, { ...read, parse: (bytes) => cacheObject(view, read, read.parse(bytes), bytes.length) });
}

export function cacheObject<T extends object>(view: ReplicaView, at: CacheKey, parsed: T, bytes: number): T {
  view.ctx.caches.objects.set(slotOf(view, at), { key: at.key, parsed }, { size: at.key.length + bytes });
  return parsed;
}

/** What the slot of `at` holds now, whatever its key. */
export const inSlot = <T extends object>(view: ReplicaView, at: CacheKey) =>
  view.ctx.caches.objects.peek(slotOf(view, at))?.parsed as T | undefined;

export const uncache = (view: ReplicaView, key: string) => view.ctx.caches.objects.delete(slotOf(view, { key }));

const slotOf = ({ replica }: ReplicaView, { key, slot = key }: CacheKey) => `${replica.broker}/${slot}`;
