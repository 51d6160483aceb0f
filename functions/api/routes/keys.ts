import * as z from "zod";
import { keyCacheMs } from "../../../engine/service/keyring.ts";
import { createKey, deleteKey, listKeys } from "../../../engine/service/keys.ts";
import { actions } from "../../../shared/protocol/scopes.ts";
import type { StoredKey } from "../../../shared/store/table/keys.ts";
import { route } from "../http/route.ts";
import { natural, nextCursor, pagingQuery, time } from "../http/schemas.ts";

const tag = "Keys";
/** Keeps a key's item, and a page of them, small. */
const scopesMax = 100;

const scope = z
  .strictObject({
    action: z.enum(actions),
    resource: z
      .string()
      .regex(/^(\*|topic:([A-Za-z0-9._-]{1,255}\*?|\*)|(group|transaction):(?![\s\S]*\*\*$)[\s\S]{1,256})$/, {
        error: "must be topic:NAME, group:NAME or transaction:NAME, each also with a trailing *, or *",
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

export const keyRoutes = [
  route({
    method: "GET",
    path: "/v1/caller",
    operationId: "describeCaller",
    tag,
    summary: "Show who the caller is, and what it may do",
    response: z.object({
      id: z.string().describe("A key's id, `admin`, or an IAM caller's name."),
      scopes: z.array(scope),
      expiresAt: natural.nullable(),
      inUrl: z.boolean(),
    }),
    needs: "anyKey",
    handle: async ({ caller: { id, scopes, expiresAt = null, inUrl = false } }) => ({ id, scopes, expiresAt, inUrl }),
  }),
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
    async handle(call) {
      const issued = await createKey(call, call.body);
      call.addToLog({ keyId: issued.id });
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
    async handle(call) {
      const { items, nextCursor } = await listKeys(call, call.query);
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
    handle: (call) => deleteKey(call, call.params.id),
  }),
];
