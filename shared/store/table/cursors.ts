import { mapLimited } from "../../concurrency.ts";
import { LogError } from "../../errors.ts";
import type { Context } from "../../ports/context.ts";
import { equals, type Item, itemIsNew, type Key } from "../../ports/table.ts";
import { type Cursor, newCursor, unknownEpoch } from "../../protocol/groups/cursor.ts";
import type { Group } from "../../protocol/groups/group.ts";
import type { PartitionId } from "../../protocol/head.ts";
import { backOff } from "../../retry.ts";
import { attempt, StoreError } from "../../store-error.ts";
import { checkFormat, formats } from "../format.ts";
import { queryAll } from "./paging.ts";

/** The table calls that one request has under way when it works through many partitions. */
export const callsAtOnceMax = 32;

/** This many cursors share a partition key: one read unit fetches them all, and a group's commits still spread. */
const cursorsPerBlock = 20;

const writeTriesMax = 8;
const failedWritesMax = 3;

export const cursorKey = (group: Pick<Group, "id">, { topicId, partition }: PartitionId): Key => ({
  pk: `cursors#${group.id}#${topicId}#${Math.floor(partition / cursorsPerBlock)}`,
  sk: String(partition).padStart(4, "0"),
});

/** Format 2 has what only Kafka's clients commit. */
const formatOf = ({ metadata, pending, committed }: Cursor): number =>
  metadata !== undefined || pending || committed?.leaderEpoch === unknownEpoch ? formats.cursor : 1;

function decodeCursor(id: PartitionId, item: Item | undefined): Cursor {
  if (!item) return newCursor(id);
  const { pk: _pk, sk: _sk, f, ...fields } = item as Item & Omit<Cursor, "id">;
  checkFormat("cursor", f, `of a group in ${id.topic}-${id.partition}`);
  return { ...fields, id };
}

export async function readCursor(ctx: Context, group: Pick<Group, "id">, id: PartitionId): Promise<Cursor> {
  return decodeCursor(id, await ctx.table.get(cursorKey(group, id)));
}

/** In the order of `ids`. */
export async function readCursors(
  ctx: Context,
  group: Pick<Group, "id">,
  ids: readonly PartitionId[],
): Promise<Cursor[]> {
  const wanted = ids.map((id) => ({ id, ...cursorKey(group, id) }));
  const blocks = new Map(wanted.map(({ pk }) => [pk, new Map<string, Item>()]));
  await mapLimited([...blocks], callsAtOnceMax, async ([pk, items]) => {
    for await (const item of queryAll(ctx.table, { pk })) items.set(item.sk, item);
  });
  return wanted.map(({ id, pk, sk }) => decodeCursor(id, blocks.get(pk)?.get(sk)));
}

/**
 * The only way that a cursor changes. What `decide` returns is stored if the cursor is still as `decide` saw it, so
 * its checks and the change are one conditional write. Otherwise it is asked again, perhaps about the result of its
 * own earlier write. It returns undefined to change nothing. The result is the cursor as last seen.
 */
export async function changeCursor(
  ctx: Context,
  group: Pick<Group, "id">,
  seen: Cursor,
  decide: (cursor: Cursor) => Cursor | undefined,
): Promise<Cursor> {
  let cursor = seen;
  let failures = 0;
  for (let tries = 0; tries < writeTriesMax; tries++) {
    const next = decide(cursor);
    if (!next) return cursor;
    const { id, ...fields } = { ...next, version: cursor.version + 1 };
    const item = { ...cursorKey(group, id), f: formatOf(next), ...fields };
    const isUnchanged = cursor.version === 0 ? itemIsNew : equals("version", cursor.version);
    const written = await attempt(ctx.table.put(item, isUnchanged));
    if (written instanceof StoreError) {
      if (++failures === failedWritesMax) throw written;
      await backOff(ctx, failures);
      continue;
    }
    cursor = decodeCursor(id, written.item);
    if (written.applied) return cursor;
  }
  const { topic, partition } = seen.id;
  throw new LogError("THROTTLED", `Too many requests are changing the group's offset in ${topic}-${partition} at once`);
}

export const changeCursors = (
  ctx: Context,
  group: Pick<Group, "id">,
  seen: readonly Cursor[],
  decide: (cursor: Cursor) => Cursor | undefined,
): Promise<Cursor[]> => mapLimited(seen, callsAtOnceMax, (cursor) => changeCursor(ctx, group, cursor, decide));

export async function removeCursors(
  ctx: Context,
  group: Pick<Group, "id">,
  ids: readonly PartitionId[],
): Promise<void> {
  const stored = (await readCursors(ctx, group, ids)).filter((cursor) => cursor.version > 0);
  await mapLimited(stored, callsAtOnceMax, ({ id }) => ctx.table.delete(cursorKey(group, id)));
}
