import { LogError, quote } from "../../shared/errors.ts";
import { allows, authorize, authorizeSomeAdmin, type Principal } from "../../shared/protocol/scopes.ts";
import * as store from "../../shared/store/table/keys.ts";
import type { Paging } from "../../shared/store/table/paging.ts";
import type { Call } from "./call.ts";
import { type Keyring, keyIdPattern } from "./keyring.ts";
import { listVisible } from "./visible.ts";

type KeysCall = Call & Readonly<{ keyring: Keyring }>;

export type NewKey = Pick<store.StoredKey, "name" | "scopes" | "inUrl"> & Readonly<{ expiresAt?: number | null }>;

/** The caller needs `admin` on every resource named, and the key cannot outlast the caller's own. */
export async function createKey({ ctx, caller, keyring }: KeysCall, { name, scopes, inUrl, ...asked }: NewKey) {
  authorizeSomeAdmin(caller);
  for (const { resource } of scopes) authorize(caller, { action: "admin", resource });
  if (inUrl && scopes.some(({ action }) => action !== "produce")) {
    throw new LogError("INVALID_REQUEST", "A key made with inUrl may only have produce scopes");
  }
  const expiresAt = expiryFor(caller, asked.expiresAt ?? null, ctx.clock.now());
  return keyring.issue({ name, scopes, inUrl, expiresAt, createdBy: caller.id });
}

export async function listKeys({ ctx, caller }: Call, first: Paging) {
  authorizeSomeAdmin(caller);
  return listVisible(first, async (paging) => {
    const { keys, nextCursor } = await store.listKeys(ctx, paging);
    return { items: keys.filter((key) => manages(caller, key)), nextCursor };
  });
}

export async function deleteKey({ ctx, caller, keyring }: KeysCall, id: string): Promise<void> {
  authorizeSomeAdmin(caller);
  const key = keyIdPattern.test(id) ? await store.findKey(ctx, id) : undefined;
  if (!key || !manages(caller, key)) throw new LogError("NOT_FOUND", `There is no key with the id ${quote(id)}`);
  await keyring.revoke(id);
}

/** A caller sees and deletes the keys whose scopes it could have granted. */
const manages = (caller: Principal, key: store.StoredKey) =>
  key.scopes.every(({ resource }) => allows(caller, { action: "admin", resource }));

function expiryFor(caller: Principal, asked: number | null, now: number): number | null {
  const latest = caller.expiresAt ?? null;
  if (asked === null) return latest;
  if (asked <= now) {
    throw new LogError("INVALID_REQUEST", `The field expiresAt is in the past: ${new Date(asked).toISOString()}`);
  }
  if (latest !== null && asked > latest) {
    throw new LogError("FORBIDDEN", `expiresAt may not pass the caller's own, ${new Date(latest).toISOString()}`);
  }
  return asked;
}
