import * as z from "zod";
import { keyCacheMs, keyIdPattern } from "../../../engine/service/keyring.ts";
import { listVisible } from "../../../engine/service/visible.ts";
import { LogError, quote } from "../../../shared/errors.ts";
import { actions, allows, authorize, type Principal } from "../../../shared/protocol/scopes.ts";
import { findKey, listKeys, type StoredKey } from "../../../shared/store/table/keys.ts";
import { route } from "../http/route.ts";
import { natural, nextCursor, pagingQuery, time } from "../http/schemas.ts";

const tag = "Keys";
/** Keeps a key's item, and a page of them, small. */
const scopesMax = 100;

const scope = z
  .strictObject({
    action: z.enum(actions),
    resource: z.string().regex(/^(\*|(topic|group):([A-Za-z0-9._-]{1,255}\*?|\*))$/, {
      error: "must be topic:NAME or group:NAME, either with a trailing *, or *",
    }),
  })
  .meta({ id: "Scope" });

const keyDescription = z.object({
  id: z.string(),
  name: z.string(),
  scopes: z.array(scope),
  inUrl: z.boolean(),
  createdAt: natural,
  createdBy: z.string().describe("A key's id, or `admin`."),
  expiresAt: natural.nullable(),
});

function describe({ id, name, scopes, inUrl, createdAt, createdBy, expiresAt }: StoredKey) {
  return { id, name, scopes, inUrl, createdAt, createdBy, expiresAt };
}

/** A caller sees and deletes the keys whose scopes it could have granted. */
const manages = (caller: Principal, key: StoredKey) =>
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

export const keyRoutes = [
  route({
    method: "POST",
    path: "/v1/keys",
    operationId: "createKey",
    tag,
    summary: "Make a key",
    description: "The caller needs `admin` on every resource named, and the key cannot outlast the caller's.",
    status: 201,
    audited: true,
    body: z.strictObject({
      name: z
        .string()
        .min(1)
        .max(255)
        .refine((name) => !/[\p{Control}\p{Surrogate}]/u.test(name), "must have no control characters"),
      scopes: z.array(scope).min(1).max(scopesMax),
      expiresAt: time.nullish().describe("The caller's own expiry unless set."),
      inUrl: z.boolean().default(false).describe("Also accepted as `?token=` on the raw route. It may only produce."),
    }),
    response: keyDescription.extend({ key: z.string().describe("Shown only here.") }),
    needs: "someAdmin",
    async handle({ ctx, caller, keyring, addToLog, body: { name, scopes, inUrl, expiresAt: asked = null } }) {
      for (const { resource } of scopes) authorize(caller, { action: "admin", resource });
      if (inUrl && scopes.some(({ action }) => action !== "produce")) {
        throw new LogError("INVALID_REQUEST", "A key made with inUrl may only have produce scopes");
      }
      const expiresAt = expiryFor(caller, asked, ctx.clock.now());
      const issued = await keyring.issue({ name, scopes, inUrl, expiresAt, createdBy: caller.id });
      addToLog({ keyId: issued.id });
      return { ...describe(issued), key: issued.key };
    },
  }),
  route({
    method: "GET",
    path: "/v1/keys",
    operationId: "listKeys",
    tag,
    summary: "List the keys that the caller could have made",
    query: pagingQuery,
    response: z.object({ keys: z.array(keyDescription), nextCursor }),
    needs: "someAdmin",
    async handle({ ctx, caller, query }) {
      const { items, nextCursor } = await listVisible(query, async (paging) => {
        const { keys, nextCursor } = await listKeys(ctx, paging);
        return { items: keys.filter((key) => manages(caller, key)), nextCursor };
      });
      return { keys: items.map(describe), nextCursor };
    },
  }),
  route({
    method: "DELETE",
    path: "/v1/keys/{id}",
    operationId: "deleteKey",
    tag,
    summary: "Delete a key",
    description: `It stops working at once in this process, and within ${keyCacheMs / 1000} seconds in every other.`,
    status: 204,
    audited: true,
    params: z.object({ id: z.string() }),
    needs: "someAdmin",
    async handle({ ctx, caller, keyring, params: { id } }) {
      const key = keyIdPattern.test(id) ? await findKey(ctx, id) : undefined;
      if (!key || !manages(caller, key)) throw new LogError("NOT_FOUND", `There is no key with the id ${quote(id)}`);
      await keyring.revoke(id);
    },
  }),
];
