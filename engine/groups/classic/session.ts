import type { Context } from "../../../shared/ports/context.ts";
import { without } from "../../../shared/protocol/groups/classic/rebalance.ts";
import {
  checkNotPreparing,
  identifyInGeneration,
  leaverOf,
  type MemberIdentity,
  type MemberOfGeneration,
} from "../../../shared/protocol/groups/classic/requests.ts";
import { emptyClassicGroup, GroupRefusal } from "../../../shared/protocol/groups/classic/state.ts";
import { again, contend } from "../contend.ts";
import { findView, renew, replaceClassic, requireView } from "./view.ts";

export async function heartbeatClassic(ctx: Context, name: string, identity: MemberOfGeneration): Promise<void> {
  const view = await requireView(ctx, name);
  await renew(ctx, view, identifyInGeneration(view.classic, identity));
  checkNotPreparing(view.classic);
}

/** Gives, for each member, why it could not be taken out. */
export function leaveClassic(
  ctx: Context,
  name: string,
  members: readonly MemberIdentity[],
): Promise<(GroupRefusal | undefined)[]> {
  return contend(ctx, name, async () => {
    const view = await findView(ctx, name);
    const leavers = members.map((member) => leaverOf(view?.classic ?? emptyClassicGroup, member));
    const ids = leavers.filter((leaver) => typeof leaver === "string");
    if (view && ids.length > 0) {
      if ((await replaceClassic(ctx, view, without(view.classic, ids, ctx.clock.now()))) === again) return again;
    }
    return leavers.map((leaver) => (leaver instanceof GroupRefusal ? leaver : undefined));
  });
}
