import type { Context } from "../../ports/context.ts";
import type { Scope } from "../../protocol/scopes.ts";
import { checkFormat, formats } from "../format.ts";
import { queryAll } from "./paging.ts";

export type Grant = Readonly<{ principalArn: string; scopes: readonly Scope[] }>;

const grantsPk = (identity: string) => `deploy#grants#${identity}`;
const pageItemsMax = 1_000;

/**
 * The same text for a role's ARN and for the ARN of any session of it. A session's ARN lacks the role's path, and IAM
 * ignores the case of names.
 */
export function identityOf(arn: string): string | undefined {
  const [, partition, account, type, path = ""] =
    /^arn:([^:]+):(?:iam|sts)::(\d+):(role|user|assumed-role)\/(.+)$/.exec(arn) ?? [];
  if (!type) return undefined;
  const parts = path.toLowerCase().split("/");
  const name = type === "assumed-role" ? `role/${parts[0]}` : `${type}/${parts.at(-1)}`;
  return `${partition}:${account}:${name}`;
}

export async function putGrant(ctx: Context, { principalArn, scopes }: Grant, owner: string): Promise<void> {
  const identity = identityOf(principalArn);
  if (!identity) throw new Error(`${principalArn} is not the ARN of a role or a user`);
  await ctx.table.put({ pk: grantsPk(identity), sk: owner, f: formats.grant, scopes });
}

export async function removeGrant(ctx: Context, { principalArn }: Grant, owner: string): Promise<void> {
  const identity = identityOf(principalArn);
  if (identity) await ctx.table.delete({ pk: grantsPk(identity), sk: owner });
}

export async function readScopes(ctx: Context, identity: string): Promise<Scope[]> {
  const scopes: Scope[] = [];
  for await (const item of queryAll(ctx.table, { pk: grantsPk(identity), limit: pageItemsMax })) {
    checkFormat("grant", item.f);
    scopes.push(...(item.scopes as Scope[]));
  }
  return scopes;
}
