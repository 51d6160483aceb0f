import type { Context } from "../../shared/ports/context.ts";
import { type Head, replicaOn } from "../../shared/protocol/head.ts";
import { isReadyToRetire } from "../../shared/protocol/membership.ts";
import type { MoveCheck } from "../../shared/store/table/schedule.ts";
import type { Deadline } from "../../shared/waiting.ts";
import { changeMembership } from "../isr/membership.ts";
import { verifyReplica } from "./verify.ts";

/**
 * Ends a move once the leader, which stays, has been read from end to end. On paper a damaged replica is complete, and
 * those that leave may hold the last good copies. Gives how far the reading has got, if it is not over.
 */
export async function finishMove(
  ctx: Context,
  head: Head,
  earlier: MoveCheck | null,
  deadline: Deadline,
): Promise<MoveCheck | null> {
  const leader = replicaOn(head, head.leader);
  if (!leader || !isReadyToRetire(head)) return null;
  const from = earlier?.epoch === head.leaderEpoch ? earlier.offset : 0;
  const { outcome, offset } = await verifyReplica(ctx, head.id, { broker: leader.broker, offset: from }, deadline);
  if (outcome !== "whole") return { epoch: head.leaderEpoch, offset };
  await changeMembership(ctx, head, { kind: "retire" }, `the move to [${head.target}] is complete`);
  return null;
}
