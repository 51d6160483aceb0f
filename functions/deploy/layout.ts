import { listPartitions } from "../../engine/admin/describe.ts";
import type { BrokerLocation } from "../../shared/lambda/settings.ts";
import type { Context } from "../../shared/ports/context.ts";
import { checkFormat, formats } from "../../shared/store/format.ts";
import type { LayoutDeclaration } from "./declaration.ts";

const layoutKey = { pk: "deploy#layout", sk: "layout" };
const examplesMax = 3;
const pagePartitionsMax = 1_000;

const rootOf = ({ bucket, prefix }: BrokerLocation) => `s3://${bucket}/${prefix}`;

/**
 * Refuses a layout that drops or moves a broker with replicas. It compares with the last one accepted, and not with
 * CloudFormation's old properties, which in a rollback are the ones just refused.
 */
export async function acceptLayout(ctx: Context, { tableName, brokers }: LayoutDeclaration): Promise<void> {
  const accepted = await ctx.table.get(layoutKey);
  if (accepted) checkFormat("broker layout", accepted.f);
  for (const before of (accepted?.brokers ?? []) as BrokerLocation[]) {
    const after = brokers.find(({ id }) => id === before.id);
    if (after && rootOf(after) === rootOf(before)) continue;
    const held = await partitionsOn(ctx, before.id);
    if (held.length === 0) continue;
    const change = after ? `moves broker ${before.id} to ${rootOf(after)}` : `drops broker ${before.id}`;
    throw new Error(
      `This deploy ${change}, which still holds replicas in ${rootOf(before)}, such as ${held.join(", ")}. ` +
        `Reassign every partition in GET /v1/partitions?broker=${before.id} first.`,
    );
  }
  await ctx.table.put({ ...layoutKey, f: formats["broker layout"], tableName, brokers });
}

/** Not by the list's own filter, which refuses a broker that this function's settings no longer have. */
async function partitionsOn(ctx: Context, id: number): Promise<string[]> {
  let cursor: string | undefined;
  do {
    const page = await listPartitions(ctx, {}, { limit: pagePartitionsMax, cursor });
    const held = page.partitions.filter(({ replicas }) => replicas.some(({ broker }) => broker === id));
    if (held.length > 0) return held.slice(0, examplesMax).map(({ topic, partition }) => `${topic}/${partition}`);
    cursor = page.nextCursor;
  } while (cursor);
  return [];
}
