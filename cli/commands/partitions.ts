import type { Command } from "commander";
import type { PartitionHealth } from "../../client/types.ts";
import { choice, examples, natural } from "../arguments.ts";
import { partitionColumns } from "../partition-table.ts";
import type { Session } from "../session.ts";
import { counted, isoTime, table } from "../text.ts";

export function addPartitions(program: Command, session: Session): void {
  const partitions = program
    .command("partitions")
    .description("find unhealthy partitions, and look into or trim one")
    .addHelpText(
      "after",
      examples(
        "partitions list --health under-replicated",
        "partitions events orders 0",
        "partitions delete-records orders 0 --before 5000",
      ),
    );
  const onOne = (name: string) =>
    partitions.command(name).argument("<topic>").argument("<partition>", "its number", natural);

  partitions
    .command("list", { isDefault: true })
    .description("list partitions across topics")
    .addOption(choice("--health <state>", "only these", ["under-replicated", "under-min-isr", "offline", "damaged"]))
    .option("--broker <id>", "only those with a replica here", natural)
    .action(async (filter: Readonly<{ health?: PartitionHealth; broker?: number }>) => {
      const found = await (await session.admin()).listPartitions(filter);
      await session.show(found, table(found, { TOPIC: ({ topic }) => topic, ...partitionColumns }));
    });

  onOne("events")
    .description("show recent elections, ISR changes and repairs, newest first")
    .action(async (topic: string, partition: number) => {
      const events = await (await session.admin()).listEvents(topic, partition);
      const lines = table(events, {
        TIME: (event) => isoTime(event.time),
        EVENT: (event) => event.type,
        BROKER: (event) => event.broker,
        EPOCH: (event) => event.leaderEpoch,
        REASON: (event) => event.reason,
      });
      await session.show(events, lines);
    });

  onOne("segments")
    .description("list a replica's sealed segments")
    .option("--replica <broker>", "whose (default: the leader's)", natural)
    .action(async (topic: string, partition: number, { replica }: Readonly<{ replica?: number }>) => {
      const segments = await (await session.admin()).listSegments(topic, partition, replica);
      const lines = table(segments, {
        BASE: (segment) => segment.baseOffset,
        END: (segment) => segment.endOffset,
        BYTES: (segment) => segment.bytes,
        KEY: (segment) => segment.key,
      });
      await session.show(segments, lines);
    });

  onOne("maintain")
    .description("seal, and apply retention and compaction, now")
    .action(async (topic: string, partition: number) => {
      const state = await (await session.admin()).maintain(topic, partition);
      const outcome = state.done ? "Done." : "Time ran out; run it again to go on.";
      await session.show(state, [...table([state], partitionColumns), outcome]);
    });

  onOne("delete-records")
    .description("delete the records before an offset")
    .requiredOption("--before <offset>", "the first offset to keep", natural)
    .action(async (topic: string, partition: number, { before }: Readonly<{ before: number }>) => {
      const admin = await session.admin();
      const doomed = before - (await admin.describePartition(topic, partition)).logStartOffset;
      if (doomed > 0) await session.confirm(`Delete up to ${counted(doomed, "record")} from ${topic}-${partition}?`);
      const result = await admin.deleteRecords(topic, partition, before);
      await session.show(result, `${topic}-${partition} now starts at offset ${result.logStartOffset}.`);
    });
}
