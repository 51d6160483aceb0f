/** `[start, end)`, never empty. */
export type ByteRange = Readonly<{ start: number; end: number }>;

/** In no particular order. A page may be short, or even empty, and still have a cursor. */
export type KeyPage = Readonly<{ keys: readonly string[]; cursor?: string }>;

/**
 * One broker's objects. Keys are relative to the broker's root. Bytes are never mutated, by callers or by adapters.
 * Every call settles within `objectCallMsMax`.
 */
export interface ObjectStore {
  /** Durable once it resolves, and never visible in part. */
  put(key: string, bytes: Uint8Array): Promise<void>;
  /** Undefined when there is no such object. A range that passes the end gives what there is, perhaps nothing. */
  get(key: string, range?: ByteRange): Promise<Uint8Array | undefined>;
  /**
   * Every key under `prefix`, which is empty or ends in a slash. Deleting listed keys does not invalidate the cursor.
   */
  list(prefix: string, cursor?: string): Promise<KeyPage>;
  /** The names of the folders directly under `prefix`, each with `prefix` before it and a slash after. */
  listFolders(prefix: string, cursor?: string): Promise<KeyPage>;
  /** At most `keysPerCallMax`. Missing keys count as deleted. */
  delete(keys: readonly string[]): Promise<void>;
}

export const keysPerCallMax = 1_000;

/** Above the default lag time, so that the protocol and not the adapter decides when a store is too slow. */
export const objectCallMsMax = 15_000;
