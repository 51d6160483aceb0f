// The offsets of a one-request transaction, for a group whose members poll.
import { mapLimited } from "../../shared/concurrency.ts";
import { LogError, quote } from "../../shared/errors.ts";
import type { Context } from "../../shared/ports/context.ts";
import { type Cursor, isCurrent, newCursor, type SentOffset } from "../../shared/protocol/groups/cursor.ts";
import { pushMemberId } from "../../shared/protocol/groups/group.ts";
import { callsAtOnceMax, readCursor } from "../../shared/store/table/cursors.ts";
import { findGroup, unknownGroup } from "../../shared/store/table/groups.ts";
import { requirePartition } from "../../shared/store/table/topics.ts";
import type { OneRequestOffset } from "../transactions/one-request.ts";
import { checkEmpty } from "./admin.ts";
import { labelOf, positionOf, refuseTimes } from "./commit.ts";
import { groupWithTopics } from "./reset.ts";

export type ConsumedOffset = SentOffset & Readonly<{ from: number }>;

export type GroupOffsets = Readonly<{ name: string; memberId?: string; offsets: readonly ConsumedOffset[] }>;

/**
 * Whether the caller may commit is judged only when an offset is written. So a repeat of a transaction that has
 * committed gets its first answer, even if the member has left since.
 */
export async function offsetsOf(ctx: Context, { name, memberId, offsets }: GroupOffsets): Promise<OneRequestOffset[]> {
  const located = await mapLimited(offsets, callsAtOnceMax, async (sent) => {
    if (sent.offset < sent.from) {
      throw new LogError(
        "INVALID_REQUEST",
        `The offset of ${labelOf(sent)} is below its from. Reset the group to go back`,
      );
    }
    return { sent, id: (await requirePartition(ctx, sent.topic, sent.partition)).id };
  });
  await refuseTimes(
    ctx,
    located.map(({ id }) => id),
    offsets,
  );
  const settled = memberId === undefined ? await groupWithTopics(ctx, name, offsets) : undefined;
  const group = settled?.group ?? (await findGroup(ctx, name));
  if (!group) throw unknownGroup(name);

  function check(cursor: Cursor, sent: SentOffset): void {
    const refused = "only a member can commit its offsets";
    if (settled) checkEmpty(settled, refused);
    // Whoever has joined since the group was seen empty claims in a later generation.
    if (settled && cursor.generation > settled.group.generation) {
      throw new LogError("NON_EMPTY_GROUP", `A member has just taken ${labelOf(sent)}, so ${refused}`);
    }
    const isOwner = settled !== undefined || (cursor.owner === memberId && memberId !== pushMemberId);
    if (isOwner && isCurrent(cursor, sent)) return;
    const detail = `The caller does not own ${labelOf(sent)} in the group ${quote(name)}, or its offset there has been reset`;
    throw new LogError("FENCED_MEMBER", `${detail}. Poll to go on`, { partition: sent.partition });
  }

  return mapLimited(located, callsAtOnceMax, async ({ sent, id }) => {
    const seen = sent.leaderEpoch === undefined ? await readCursor(ctx, group, id) : newCursor(id);
    const position = await positionOf(ctx, seen, sent);
    return { group, id, from: sent.from, position, check: (cursor: Cursor) => check(cursor, sent) };
  });
}
