import type { Context } from "../../ports/context.ts";
import type { BrokerId } from "../../protocol/head.ts";
import { readState, reviseState } from "./revised.ts";

/** When the brokers' packs are next looked through for garbage, and where a pass that ran out of time goes on. */
export type PackPlan = Readonly<{
  dueAt: number;
  /** Asked for since the last pass began, which may have listed the packs too early to see the reason. */
  isWanted: boolean;
  resume: Readonly<{ broker: BrokerId; cursor: string | null }> | null;
}>;

const key = { pk: "cluster", sk: "packs" };
const firstPlan: PackPlan = { dueAt: 0, isWanted: false, resume: null };

export async function readPackPlan(ctx: Context): Promise<PackPlan> {
  return (await readState<PackPlan>(ctx, "pack plan", key)) ?? firstPlan;
}

export async function revisePackPlan(ctx: Context, revise: (plan: PackPlan) => PackPlan | undefined): Promise<void> {
  await reviseState<PackPlan>(ctx, "pack plan", key, (plan) => revise(plan ?? firstPlan));
}

/** For whoever has just made a slice unnecessary. */
export function collectPacksSoon(ctx: Context): Promise<void> {
  const dueAt = ctx.clock.now() + ctx.tuning.collectAfterMs;
  return revisePackPlan(ctx, (plan) =>
    plan.isWanted ? undefined : { ...plan, dueAt: Math.min(plan.dueAt, dueAt), isWanted: true },
  );
}
