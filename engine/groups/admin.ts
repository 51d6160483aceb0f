import { LogError, quote } from "../../shared/errors.ts";
import type { Context } from "../../shared/ports/context.ts";
import { type Group, hasClassicMembers, partitionsOf } from "../../shared/protocol/groups/group.ts";
import { removeAllMemberData } from "../../shared/store/table/classic-members.ts";
import { removeCursors } from "../../shared/store/table/cursors.ts";
import { removeGroup, replaceGroup, unknownGroup } from "../../shared/store/table/groups.ts";
import { Deadline } from "../../shared/waiting.ts";
import { findView } from "./classic/view.ts";
import { again, contend } from "./contend.ts";
import { type Settled, settleGroup } from "./settle.ts";

export async function requireSettled(ctx: Context, name: string, addedTopics?: readonly string[]): Promise<Settled> {
  const settled = await settleGroup(ctx, name, addedTopics);
  if (!settled) throw unknownGroup(name);
  return settled;
}

export function checkNoClassicMembers(group: Group, refused: string): void {
  if (!hasClassicMembers(group)) return;
  throw new LogError(
    "NON_EMPTY_GROUP",
    `The group ${quote(group.name)} has members that use Kafka's protocol, so ${refused}`,
  );
}

export function checkEmpty({ group, members }: Settled, refused: string): void {
  checkNoClassicMembers(group, refused);
  if (members.length === 0) return;
  const who = members[0]?.assignor === "push" ? "a push consumer" : `${members.length} live member(s)`;
  throw new LogError("NON_EMPTY_GROUP", `The group ${quote(group.name)} has ${who}, so ${refused}`);
}

/** Begins a generation with these changes, which wakes waiting polls and push delivery. */
export function announce(ctx: Context, name: string, changes: Partial<Pick<Group, "paused">> = {}): Promise<void> {
  return contend(ctx, name, async () => {
    const group = (await findView(ctx, name))?.group;
    if (!group) throw unknownGroup(name);
    if (changes.paused === group.paused) return undefined;
    if (changes.paused) checkNoClassicMembers(group, "it cannot be paused");
    const next = { ...group, ...changes, generation: group.generation + 1 };
    return (await replaceGroup(ctx, group, next)) ? undefined : again;
  });
}

const clearingMsMax = 5_000;

export async function deleteGroup(ctx: Context, name: string): Promise<void> {
  const deleted = await contend(ctx, name, async () => {
    const settled = await requireSettled(ctx, name);
    checkEmpty(settled, "it cannot be deleted");
    return (await removeGroup(ctx, settled.group)) ? settled.group : again;
  });
  // The group goes first: a failure here leaves items that nothing reads, and not a group with half its offsets.
  await removeCursors(ctx, deleted, deleted.topics.flatMap(partitionsOf));
  await removeAllMemberData(ctx, deleted, new Deadline(ctx.clock, clearingMsMax));
}
