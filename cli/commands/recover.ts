import { type Command, Option } from "commander";
import type { Plan } from "../../engine/recovery/plan.ts";
import { examples, naturals, positive } from "../arguments.ts";
import type { RecoveryFlags } from "../recovery-target.ts";
import type { Session } from "../session.ts";
import { counted, table } from "../text.ts";

type Flags = RecoveryFlags & Readonly<{ dryRun?: boolean; force?: boolean; release?: boolean; without?: number[] }>;

const notRestored = [
  "records that were not yet sealed (at most the last 15 minutes)",
  "group offsets, API keys and idempotency keys that the table no longer has",
];

export function addRecover(program: Command, session: Session): void {
  program
    .command("recover")
    .description("rebuild a lost or restored table from the brokers' checkpoints")
    .option("--table <name>", "with --stack: recover this table, before the stack is pointed at it")
    .addOption(
      new Option("--data <folder>", "a local server's folder, in place of --stack; stop the server first").conflicts(
        "table",
      ),
    )
    .option("--brokers <count>", "with --data: how many the server runs (default: 3)", positive)
    .option("--without <brokers>", "go ahead though these brokers cannot be read", naturals)
    .option("--dry-run", "only show what would be restored")
    .option("--force", "recover even though nothing shows that the table has gone back")
    .addOption(
      new Option("--release", "let garbage collection delete what the last recovery could not place").conflicts([
        "dryRun",
        "force",
      ]),
    )
    .addHelpText(
      "after",
      examples(
        "recover --stack Cairnlog --dry-run",
        "recover --stack Cairnlog --table Restored",
        "recover --data .cairnlog",
      ),
    )
    .action((flags: Flags) => run(session, flags));
}

async function run(session: Session, flags: Flags): Promise<void> {
  const [{ withRecoveryTarget }, { planRecovery }, { checkReachable, recover, releaseHeld }] = await Promise.all([
    import("../recovery-target.ts"),
    import("../../engine/recovery/plan.ts"),
    import("../../engine/recovery/recover.ts"),
  ]);
  await withRecoveryTarget({ ...session.flags, ...flags }, async (ctx, quietMs) => {
    if (flags.release) {
      await session.confirm("Let garbage collection delete the objects that the last recovery could not place?");
      const released = await releaseHeld(ctx);
      return session.show(
        { released },
        released ? "Released. They will be gone within a day." : "Nothing is being held.",
      );
    }
    const lost = flags.without ?? [];
    const forecast = await planRecovery(ctx);
    if (forecast.reason === null && !flags.force) {
      checkReachable(ctx, forecast, lost);
      return session.show(
        { needed: false },
        "Nothing to do: the table agrees with the brokers. --force recovers it anyway.",
      );
    }
    if (flags.dryRun) return report(session, forecast, true);
    checkReachable(ctx, forecast, lost);
    const because = forecast.reason === null ? "" : `, because ${forecast.reason}`;
    await session.confirm(
      `Rebuild ${counted(forecast.topics.length, "topic")} from the brokers' checkpoints${because}?`,
    );
    return report(session, await recover(ctx, quietMs, lost), false);
  });
}

function report(session: Session, plan: Plan, dryRun: boolean): Promise<void> {
  const partitions = plan.topics.flatMap((topic) =>
    topic.partitions.map(({ head, unsealedObjects }) => ({
      topic: head.id.topic,
      partition: head.id.partition,
      logStartOffset: head.visibleStart,
      logEndOffset: head.logEnd,
      leaderEpoch: head.leaderEpoch,
      isr: head.isr,
      unsealedObjects,
    })),
  );
  const { unplaced, unreachable } = plan;
  return session.show({ needed: true, dryRun, partitions, unplaced, unreachable, notRestored }, [
    ...table(partitions, {
      TOPIC: (row) => row.topic,
      PARTITION: (row) => row.partition,
      START: (row) => row.logStartOffset,
      END: (row) => row.logEndOffset,
      EPOCH: (row) => row.leaderEpoch,
      ISR: (row) => row.isr,
      "ACTIVE-OBJECTS": (row) => row.unsealedObjects,
    }),
    ...unreachable.map(({ broker, reason }) => `Broker ${broker} could not be read: ${reason}`),
    ...unplaced.map(({ folder, reason }) => `Left as it is: ${folder}, since ${reason}.`),
    ...notRestored.map((what) => `Not restored: ${what}.`),
    dryRun
      ? "This was a dry run; nothing was changed."
      : 'Recovered. No older object is collected until you run "cairnlog recover --release".',
  ]);
}
