// Stores joins. Those that reach one process together share one write, or a large group's members would only collide.
import { mapLimited } from "../../../shared/concurrency.ts";
import type { Context } from "../../../shared/ports/context.ts";
import { type Join, type Joined, join } from "../../../shared/protocol/groups/classic/join.ts";
import {
  type ClassicGroup,
  emptyClassicGroup,
  GroupRefusal,
  memberOf,
} from "../../../shared/protocol/groups/classic/state.ts";
import { type MemberMetadata, putMetadata, removeMemberData } from "../../../shared/store/table/classic-members.ts";
import { callsAtOnceMax } from "../../../shared/store/table/cursors.ts";
import { findOrCreateGroup } from "../../../shared/store/table/groups.ts";
import { attempt, StoreError } from "../../../shared/store-error.ts";
import { again, contend } from "../contend.ts";
import { settleGroup } from "../settle.ts";
import { batched } from "./batched.ts";
import { dataIdsOf, findView, replaceClassic, sizeOf, type View } from "./view.ts";

export type Entrant = Readonly<{ proposal: Join; metadata: MemberMetadata }>;

type Outcomes = ReadonlyMap<Entrant, Joined | GroupRefusal>;
type Entered = Readonly<{ view: View | undefined; outcomes: Outcomes }>;

const enterTogether = batched(enterAll, ({ view }) => sizeOf(view));

export async function enter(ctx: Context, name: string, entrant: Entrant): Promise<{ view: View; joined: Joined }> {
  const { view, outcomes } = await enterTogether(ctx, name, entrant);
  const joined = outcomes.get(entrant);
  if (joined instanceof GroupRefusal) throw joined;
  if (!view || !joined) throw new Error("A join was neither stored nor refused");
  // A member that stays is told of the generation that it stayed in, whatever the joins after it did.
  return { view: joined.outcome === "stays" ? { ...view, classic: joined.group } : view, joined };
}

/** Each member's metadata is stored first, if it is new. */
async function enterAll(ctx: Context, name: string, entrants: readonly Entrant[]): Promise<Entered> {
  const idOf = ({ proposal }: Entrant) => proposal.member.metadataId;
  let written: Readonly<{ in: View; ids: Set<string> }> | undefined;
  const discard = (kept: readonly string[]) =>
    written &&
    attempt(
      removeMemberData(
        ctx,
        written.in.group,
        [...written.ids].filter((id) => !kept.includes(id)),
      ),
    );
  try {
    const entered = await contend(ctx, name, async (): Promise<Entered | typeof again> => {
      const view = await findView(ctx, name);
      if (view?.group.members.length) return refuseIfPolled(ctx, name);
      const before = view?.classic ?? emptyClassicGroup;
      const { classic, outcomes } = joinInTurn(ctx, before, entrants);
      // Joins that are all refused create no group, and write nothing.
      if (classic === before) return { view, outcomes };
      if (!view) return findOrCreateGroup(ctx, name).then((): typeof again => again);

      if (written?.in.group.id !== view.group.id) written = { in: view, ids: new Set() };
      const [{ ids }, named] = [written, new Set(dataIdsOf(classic))];
      const unwritten = entrants.filter((entrant) => named.has(idOf(entrant)) && !ids.has(idOf(entrant)));
      await mapLimited(unwritten, callsAtOnceMax, async (entrant) => {
        await putMetadata(ctx, view.group, idOf(entrant), entrant.metadata);
        ids.add(idOf(entrant));
      });
      const replaced = await replaceClassic(ctx, view, classic);
      return replaced === again ? again : { view: replaced, outcomes };
    });
    await discard(entered.view ? dataIdsOf(entered.view.classic) : []);
    return entered;
  } catch (error) {
    // After a store's error the joins may yet land, and need their metadata.
    if (!(error instanceof StoreError)) await discard([]);
    throw error;
  }
}

function joinInTurn(ctx: Context, before: ClassicGroup, entrants: readonly Entrant[]) {
  const outcomes = new Map<Entrant, Joined | GroupRefusal>();
  let classic = before;
  for (const entrant of entrants) {
    const { proposal } = entrant;
    const known = memberOf(classic, proposal.member.id);
    const member =
      known?.digest === proposal.member.digest ? { ...proposal.member, metadataId: known.metadataId } : proposal.member;
    try {
      const joined = join(classic, { ...proposal, member }, ctx.clock.now(), ctx.tuning.initialRebalanceDelayMs);
      outcomes.set(entrant, joined);
      classic = joined.group;
    } catch (error) {
      if (!(error instanceof GroupRefusal)) throw error;
      outcomes.set(entrant, error);
    }
  }
  return { classic, outcomes };
}

/** The group belongs to HTTP members, unless they have all expired. */
async function refuseIfPolled(ctx: Context, name: string): Promise<typeof again> {
  if ((await settleGroup(ctx, name))?.members.length) throw new GroupRefusal("INCONSISTENT_GROUP_PROTOCOL");
  return again;
}
