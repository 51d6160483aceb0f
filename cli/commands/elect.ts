import type { Command } from "commander";
import type { Admin } from "../../client/admin.ts";
import { hasCode } from "../../client/errors.ts";
import { choice, chosenPartitions, examples, naturals } from "../arguments.ts";
import type { Session } from "../session.ts";
import { counted, table } from "../text.ts";
import { UserError } from "../user-error.ts";

type Election = Readonly<{ type: "preferred" | "unclean"; dryRun?: boolean }>;
type Flags = Election & Readonly<{ partition?: number[] }>;
type Outcome = Readonly<{
  partition: number;
  leader?: number | null;
  leaderEpoch?: number;
  recordsLost?: number;
  error?: string;
}>;

export function addElect(program: Command, session: Session): void {
  program
    .command("elect <topic>")
    .description("give partitions their preferred leader, or an offline one any leader")
    .option("-p, --partition <numbers>", "only these (default: all that need it)", naturals)
    .addOption(choice("--type <type>", "unclean can lose records", ["preferred", "unclean"]).default("preferred"))
    .option("--dry-run", "only count the records that would be lost")
    .addHelpText("after", examples("elect orders", "elect orders -p 0 --type unclean --dry-run"))
    .action((topic: string, flags: Flags) => elect(session, topic, flags));
}

async function elect(session: Session, topic: string, { partition: named, type, dryRun }: Flags): Promise<void> {
  const admin = await session.admin();
  const partitions = chosenPartitions(await admin.describeTopic(topic), named)
    .filter(({ leader, replicas }) => named || (type === "unclean" ? leader === null : leader !== replicas[0]?.broker))
    .map(({ partition }) => partition);
  if (partitions.length === 0) {
    const why = type === "unclean" ? "has a leader" : "is led by its preferred replica";
    return session.show([], `Nothing to do: every partition of ${topic} ${why}.`);
  }
  if (type === "unclean" && !dryRun) {
    const forecast = await hold(admin, topic, partitions, { type, dryRun: true });
    const lost = forecast.reduce((sum, { recordsLost = 0 }) => sum + recordsLost, 0);
    const possible = forecast.some(({ error }) => !error);
    if (possible)
      await session.confirm(`Hold an unclean election on ${topic}, losing ${counted(lost, "record")} for good?`);
    else return report(session, forecast, false);
  }
  await report(session, await hold(admin, topic, partitions, { type, dryRun }), dryRun);
}

/** A partition that cannot have its election does not hold back the others. */
async function hold(
  admin: Admin,
  topic: string,
  partitions: readonly number[],
  election: Election,
): Promise<Outcome[]> {
  const outcomes: Outcome[] = [];
  for (const partition of partitions) {
    const outcome = await admin.elect(topic, partition, election).catch((error: unknown) => {
      if (hasCode(error, "ELECTION_NOT_POSSIBLE")) return { partition, error: error.message };
      throw error;
    });
    outcomes.push(outcome);
  }
  return outcomes;
}

async function report(session: Session, outcomes: readonly Outcome[], dryRun = false): Promise<void> {
  const lines = table(outcomes, {
    PARTITION: (outcome) => outcome.partition,
    LEADER: (outcome) => outcome.leader,
    EPOCH: (outcome) => outcome.leaderEpoch,
    "RECORDS-LOST": (outcome) => outcome.recordsLost,
    RESULT: (outcome) => outcome.error ?? (dryRun ? "dry run" : "elected"),
  });
  await session.show(outcomes, lines);
  const failed = outcomes.filter(({ error }) => error).length;
  if (failed > 0) throw new UserError(`No election is possible on ${counted(failed, "partition")}.`);
}
