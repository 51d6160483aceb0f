import { type ByteRange, type KeyPage, keysPerCallMax, type ObjectStore } from "../../shared/ports/objects.ts";

export type MemoryObjectsOptions = {
  /** Cuts every listing at this many keys. */
  pageKeysMax?: number;
  /** Lists in a fixed but meaningless order, as S3 Express One Zone does. */
  unordered?: boolean;
};

const backwards = (text: string): string => [...text].reverse().join("");

/** One broker's objects with synchronous methods. `port` is the same store as an `ObjectStore`. */
export class MemoryObjects {
  /** Change it freely, to lose or corrupt objects behind the protocol's back. */
  readonly objects = new Map<string, Uint8Array>();
  readonly #options: MemoryObjectsOptions;

  readonly port: ObjectStore = {
    put: async (key, bytes) => this.put(key, bytes),
    get: async (key, range) => this.get(key, range),
    list: async (prefix, cursor) => this.list(prefix, cursor),
    listFolders: async (prefix, cursor) => this.listFolders(prefix, cursor),
    delete: async (keys) => this.delete(keys),
  };

  constructor(options: MemoryObjectsOptions = {}) {
    this.#options = options;
  }

  put(key: string, bytes: Uint8Array): void {
    this.objects.set(key, bytes);
  }

  get(key: string, range?: ByteRange): Uint8Array | undefined {
    if (range && !(range.start >= 0 && range.start < range.end)) throw new RangeError(`An empty range of ${key}`);
    const bytes = this.objects.get(key);
    return range ? bytes?.subarray(range.start, range.end) : bytes;
  }

  list(prefix: string, cursor?: string): KeyPage {
    return this.#page(this.keys(prefix), cursor);
  }

  listFolders(prefix: string, cursor?: string): KeyPage {
    const folders = new Set(this.keys(prefix).map((key) => key.slice(0, key.indexOf("/", prefix.length) + 1)));
    folders.delete("");
    return this.#page([...folders], cursor);
  }

  delete(keys: readonly string[]): void {
    if (keys.length > keysPerCallMax) throw new RangeError(`${keys.length} keys in one delete`);
    for (const key of keys) this.objects.delete(key);
  }

  /** Every key under `prefix`, oldest first. */
  keys(prefix = ""): string[] {
    if (prefix !== "" && !prefix.endsWith("/")) throw new RangeError(`The prefix ${prefix} does not end in a slash`);
    const keys: string[] = [];
    for (const key of this.objects.keys()) if (key.startsWith(prefix)) keys.push(key);
    return keys;
  }

  #page(found: string[], cursor: string | undefined): KeyPage {
    const { unordered, pageKeysMax = keysPerCallMax } = this.#options;
    const ranks = (unordered ? found.map(backwards) : found).filter((rank) => cursor === undefined || rank > cursor);
    const page = ranks.sort().slice(0, pageKeysMax);
    const keys = unordered ? page.map(backwards) : page;
    return ranks.length > page.length ? { keys, cursor: page.at(-1) } : { keys };
  }
}
