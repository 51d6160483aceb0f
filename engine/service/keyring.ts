import { createHash, timingSafeEqual } from "node:crypto";
import { LRUCache } from "lru-cache";
import { LogError } from "../../shared/errors.ts";
import type { Context } from "../../shared/ports/context.ts";
import { administrator, type Principal } from "../../shared/protocol/scopes.ts";
import { deleteKey, findKey, putKey, type StoredKey } from "../../shared/store/table/keys.ts";

/** How long another process may go on accepting a deleted key. */
export const keyCacheMs = 3_000;
const cachedKeysMax = 1_000;

export const keyIdPattern = /^[a-z0-9]{16}$/;
/** The prefix lets secret scanners recognise a leaked key. The last part holds at least 200 random bits. */
const keyPattern = /^cairn_([a-z0-9]{16})_[a-z0-9]{40}$/;

export const isScopedKey = (key: string): boolean => keyPattern.test(key);

const hashOf = (key: string) => createHash("sha256").update(key).digest();

/** Compares in constant time. An empty key matches nothing. */
export function isSameKey(presented: string, known: string): boolean {
  return known !== "" && timingSafeEqual(hashOf(presented), hashOf(known));
}

/** Who is the administrator. */
export type KeyAccess = Readonly<
  /** `isAdminKey` is never asked about an empty key or a scoped one. Compare with `isSameKey`. */
  | { kind: "keys"; isAdminKey(key: string): Promise<boolean> }
  /** For a server bound to loopback: everyone who presents no scoped key. */
  | { kind: "open" }
>;

/** Makes, recognises and deletes scoped keys. */
export class Keyring {
  readonly #ctx: Context;
  readonly #cache = new LRUCache<string, Readonly<{ readAt: number; key: Promise<StoredKey | undefined> }>>({
    max: cachedKeysMax,
  });

  constructor(ctx: Context) {
    this.#ctx = ctx;
  }

  async issue(fields: Omit<StoredKey, "id" | "hash" | "createdAt">): Promise<StoredKey & { key: string }> {
    const { clock, random } = this.#ctx;
    const id = random.text(16);
    const key = `cairn_${id}_${random.text(40)}`;
    const stored = { ...fields, id, hash: hashOf(key).toString("base64url"), createdAt: clock.now() };
    await putKey(this.#ctx, stored);
    return { ...stored, key };
  }

  /** Who presents `key`, which is empty if there is none. Undefined if it is not valid. */
  async authenticate(access: KeyAccess, key: string): Promise<Principal | undefined> {
    // An open server holds a scoped key to its scopes too, so that they can be tried out.
    if (isScopedKey(key)) return this.principalOf(key);
    return access.kind === "open" || (key !== "" && (await access.isAdminKey(key))) ? administrator : undefined;
  }

  /** The principal of a scoped key. One that has expired is refused with an error that says when. */
  async principalOf(key: string): Promise<Principal | undefined> {
    const stored = await this.recognise(key);
    if (!stored) return undefined;
    const { id, scopes, expiresAt, inUrl } = stored;
    if (expiresAt !== null && expiresAt <= this.#ctx.clock.now()) {
      throw new LogError("UNAUTHENTICATED", `The key expired at ${new Date(expiresAt).toISOString()}`);
    }
    return { id, scopes, expiresAt, inUrl };
  }

  /** The stored key that `presented` is, even if it has expired. */
  async recognise(presented: string): Promise<StoredKey | undefined> {
    const id = keyPattern.exec(presented)?.[1];
    const stored = id === undefined ? undefined : await this.#find(id);
    return stored && timingSafeEqual(hashOf(presented), Buffer.from(stored.hash, "base64url")) ? stored : undefined;
  }

  /** Whether recognising `presented` now would wait for the table. */
  mustRead(presented: string): boolean {
    const id = keyPattern.exec(presented)?.[1];
    return id !== undefined && !this.#recall(id);
  }

  async revoke(id: string): Promise<void> {
    // A deletion that fails may still have happened.
    await deleteKey(this.#ctx, id).finally(() => this.#cache.delete(id));
  }

  /** The read is cached as it starts, so one that overlaps a deletion cannot put the key back afterwards. */
  #find(id: string): Promise<StoredKey | undefined> {
    const recalled = this.#recall(id);
    if (recalled) return recalled;
    const readAt = this.#ctx.clock.now();
    const key = findKey(this.#ctx, id);
    this.#cache.set(id, { readAt, key });
    key.catch(() => this.#cache.delete(id));
    return key;
  }

  #recall(id: string): Promise<StoredKey | undefined> | undefined {
    const cached = this.#cache.get(id);
    return cached && Math.abs(this.#ctx.clock.now() - cached.readAt) < keyCacheMs ? cached.key : undefined;
  }
}
