import { LogError, quote } from "../../errors.ts";
import { shortHash } from "../../hash.ts";
import type { Context } from "../../ports/context.ts";
import { all, equals, type Item, itemIsNew, type Key } from "../../ports/table.ts";
import type { Group } from "../../protocol/groups/group.ts";
import { escapeGroupName } from "../../protocol/groups/name.ts";
import { checkFormat, formats } from "../format.ts";
import { allowedFormat } from "./cluster-format.ts";
import { decodeCursor, encodeCursor, type Paging, queryAll, queryFirst } from "./paging.ts";

type StoredGroup = Item &
  Omit<Group, "topics"> &
  Readonly<{ topics: readonly Readonly<{ name: string; id: string; targets: string }>[] }>;

/** The push function's stream filter matches this sort key. */
export const groupSortKey = "group";

const keyNameLengthMax = 249;
const keyHashLength = 22;

/** A name as it stands in keys: short, and in ASCII. No escaped name has `~~`. */
export function keyNameOf(name: string): string {
  const escaped = escapeGroupName(name);
  if (escaped.length <= keyNameLengthMax) return escaped;
  return `${escaped.slice(0, keyNameLengthMax)}~~${shortHash(keyHashLength, name)}`;
}

export const groupKey = (name: string): Key => ({ pk: `group#${keyNameOf(name)}`, sk: groupSortKey });

/** Format 1 has only such names, and no classic groups. */
const isPlainName = (name: string): boolean => keyNameOf(name) === name;

const directory = "groups";

/** A target is stored as its member's index in `members`: two base-36 digits a partition. */
const indexDigits = 2;
const nobody = "--";

function encodeGroup(group: Group): StoredGroup {
  const indexes = new Map(group.members.map((id, index) => [id, index.toString(36).padStart(indexDigits, "0")]));
  const topics = group.topics.map((topic) => ({
    ...topic,
    targets: topic.targets.map((target) => indexes.get(target ?? "") ?? nobody).join(""),
  }));
  const f = group.classic || !isPlainName(group.name) ? formats.group : 1;
  return { ...groupKey(group.name), f, ipk: directory, isk: keyNameOf(group.name), ...group, topics };
}

export function decodeGroup(item: Item): Group {
  checkFormat("group", item.f, item.pk);
  const { name, id, generation, paused, members, topics, classic, fencedAt } = item as StoredGroup;
  const targetsOf = (indexes: string) =>
    Array.from({ length: indexes.length / indexDigits }, (_, at) => {
      const index = indexes.slice(at * indexDigits, (at + 1) * indexDigits);
      return index === nobody ? null : (members[Number.parseInt(index, 36)] ?? null);
    });
  return {
    name,
    id,
    generation,
    paused,
    members,
    topics: topics.map((topic) => ({ ...topic, targets: targetsOf(topic.targets) })),
    ...(classic && { classic, fencedAt }),
  };
}

export async function findGroup(ctx: Context, name: string): Promise<Group | undefined> {
  const item = await ctx.table.get(groupKey(name));
  return item && decodeGroup(item);
}

export const unknownGroup = (name: string) => new LogError("UNKNOWN_GROUP", `There is no group ${quote(name)}`);

/** Refuses what the last release could not read, for as long as it may still be running. */
export async function requireFormat2(ctx: Context, what: string): Promise<void> {
  if ((await allowedFormat(ctx)) >= 2) return;
  throw new LogError(
    "STORAGE_ERROR",
    `${what} needs format 2, which this log does not allow yet; run "cairnlog upgrade"`,
  );
}

export async function checkNameAllowed(ctx: Context, name: string): Promise<void> {
  if (!isPlainName(name)) await requireFormat2(ctx, `The group name ${quote(name)}`);
}

const groupIdLength = 12;

export async function findOrCreateGroup(ctx: Context, name: string): Promise<Group> {
  const found = await findGroup(ctx, name);
  if (found) return found;
  await checkNameAllowed(ctx, name);
  const group = { name, id: ctx.random.text(groupIdLength), generation: 0, paused: false, members: [], topics: [] };
  const { item } = await ctx.table.put(encodeGroup(group), itemIsNew);
  if (!item) throw new LogError("REQUEST_TIMED_OUT", `The group ${quote(name)} was deleted while it was being created`);
  return decodeGroup(item);
}

const isUnchanged = (group: Group) => all(equals("id", group.id), equals("generation", group.generation));

/** False if the group has changed since `seen` was read. */
export async function replaceGroup(ctx: Context, seen: Group, next: Group): Promise<boolean> {
  return (await ctx.table.put(encodeGroup(next), isUnchanged(seen))).applied;
}

export const removeGroup = (ctx: Context, seen: Group): Promise<boolean> =>
  ctx.table.delete(groupKey(seen.name), isUnchanged(seen));

/** By name, from the index, which may be a moment behind. */
export async function listGroups(ctx: Context, { limit, cursor }: Paging) {
  const from = cursor === undefined ? undefined : decodeCursor(cursor);
  const items = await queryFirst(ctx.table, { pk: directory, index: true, from, limit: limit + 1 });
  const next = items[limit]?.isk;
  return { groups: items.slice(0, limit).map(decodeGroup), nextCursor: next && encodeCursor(next) };
}

export async function allGroups(ctx: Context): Promise<Group[]> {
  const groups: Group[] = [];
  for await (const item of queryAll(ctx.table, { pk: directory, index: true })) groups.push(decodeGroup(item));
  return groups;
}
