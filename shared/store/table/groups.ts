import { LogError, quote } from "../../errors.ts";
import type { Context } from "../../ports/context.ts";
import { all, equals, type Item, itemIsNew, type Key } from "../../ports/table.ts";
import type { Group } from "../../protocol/groups/group.ts";
import { checkFormat, formats } from "../format.ts";
import { decodeCursor, encodeCursor, type Paging, queryFirst } from "./paging.ts";

type StoredGroup = Item &
  Omit<Group, "topics"> &
  Readonly<{ topics: readonly Readonly<{ name: string; id: string; targets: string }>[] }>;

/** The push function's stream filter matches this sort key. */
export const groupSortKey = "group";

export const groupKey = (name: string): Key => ({ pk: `group#${name}`, sk: groupSortKey });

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
  return { ...groupKey(group.name), f: formats.group, ipk: directory, isk: group.name, ...group, topics };
}

export function decodeGroup(item: Item): Group {
  checkFormat("group", item.f, item.pk);
  const { name, id, generation, paused, members, topics } = item as StoredGroup;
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
  };
}

export async function findGroup(ctx: Context, name: string): Promise<Group | undefined> {
  const item = await ctx.table.get(groupKey(name));
  return item && decodeGroup(item);
}

export const unknownGroup = (name: string) => new LogError("UNKNOWN_GROUP", `There is no group ${quote(name)}`);

export async function requireGroup(ctx: Context, name: string): Promise<Group> {
  const group = await findGroup(ctx, name);
  if (!group) throw unknownGroup(name);
  return group;
}

const groupIdLength = 12;

export async function findOrCreateGroup(ctx: Context, name: string): Promise<Group> {
  const found = await findGroup(ctx, name);
  if (found) return found;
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
