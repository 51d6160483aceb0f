import type { Command } from "commander";
import type { GroupReset } from "../../client/admin.ts";
import type { Group, ResetOffset } from "../../client/types.ts";
import { examples, natural, start } from "../arguments.ts";
import type { Session } from "../session.ts";
import { counted, table } from "../text.ts";

export function addGroups(program: Command, session: Session): void {
  const groups = program
    .command("groups")
    .description("list, describe, reset, pause and delete consumer groups")
    .addHelpText("after", examples("groups describe billing", "groups reset billing --to 2h --dry-run"));

  groups
    .command("list", { isDefault: true })
    .description("list the groups")
    .action(async () => {
      const found = await (await session.admin()).listGroups();
      const lines = table(found, {
        GROUP: (group) => group.name,
        STATE: (group) => (group.paused ? "paused" : "active"),
        TOPICS: (group) => group.topics,
        PROTOCOL: (group) => group.protocol,
      });
      await session.show(found, lines);
    });

  groups
    .command("describe <group>")
    .description("show each partition's committed offset, lag and member")
    .action(async (name: string) => {
      const group = await (await session.admin()).describeGroup(name);
      await session.show(group, describe(group));
    });

  groups
    .command("reset <group>")
    .description("move a group's offsets; live members go on from there, but Kafka clients must stop first")
    .requiredOption("--to <where>", "earliest, latest, an offset, a time, or a span back from now", start)
    .option("-t, --topic <name>", "only this topic")
    .option("-p, --partition <number>", "only this partition of it", natural)
    .option("--dry-run", "only show where they would go")
    .addHelpText("after", examples("groups reset billing --topic orders --to 2026-01-31T09:00Z"))
    .action(async (name: string, reset: GroupReset) => {
      const admin = await session.admin();
      if (!reset.dryRun && !session.flags.yes) {
        for (const line of resetTable(await admin.resetGroup(name, { ...reset, dryRun: true }))) session.tell(line);
        await session.confirm(`Move these offsets of the group ${name}?`);
      }
      const offsets = await admin.resetGroup(name, reset);
      await session.show(offsets, [...resetTable(offsets), reset.dryRun ? "Dry run: nothing was moved." : "Moved."]);
    });

  for (const [verb, paused] of [
    ["pause", true],
    ["resume", false],
  ] as const) {
    groups
      .command(`${verb} <group>`)
      .description(paused ? "give a group no records for now" : "give it records again")
      .action(async (name: string) => {
        const group = await (await session.admin()).setGroupPaused(name, paused);
        await session.show(group, `${paused ? "Paused" : "Resumed"} group ${name}.`);
      });
  }

  groups
    .command("remove-member <group> <member>")
    .description("give a dead member's partitions to the others, without waiting for its session to end")
    .addHelpText("after", examples("groups describe billing", "groups remove-member billing MEMBER"))
    .action(async (name: string, member: string) => {
      await (await session.admin()).removeGroupMember(name, member);
      await session.show({ group: name, removed: member }, `Removed member ${member} from group ${name}.`);
    });

  groups
    .command("delete <group>")
    .description("delete a group that has no members, and its offsets")
    .action(async (name: string) => {
      const admin = await session.admin();
      const { offsets } = await admin.describeGroup(name);
      await session.confirm(`Delete the group ${name}, with its offsets in ${counted(offsets.length, "partition")}?`);
      await admin.deleteGroup(name);
      await session.show({ deleted: name }, `Deleted group ${name}.`);
    });
}

function describe({ name, generation, members, paused, kafka, offsets }: Group): string[] {
  return [
    `Group ${name}: generation ${generation}, ${counted(members.length, "member")}${paused ? ", paused" : ""}.`,
    ...(kafka
      ? [`Kafka protocol: ${[kafka.state, kafka.protocolType, kafka.assignor].filter(Boolean).join(", ")}.`]
      : []),
    "",
    ...table(offsets, {
      TOPIC: (row) => row.topic,
      PARTITION: (row) => row.partition,
      OFFSET: (row) => row.offset,
      "HIGH-WATERMARK": (row) => row.highWatermark,
      LAG: (row) => row.lag,
      MEMBER: (row) => row.memberId,
    }),
    ...(members.length > 0 ? ["", ...memberTable(members)] : []),
    ...offsets.flatMap(({ topic, partition, failure }) =>
      failure ? [`${topic}-${partition} is stuck after ${counted(failure.attempts, "attempt")}: ${failure.error}`] : [],
    ),
  ];
}

const memberTable = (members: Group["members"]) =>
  table(members, {
    MEMBER: (row) => row.memberId,
    INSTANCE: (row) => row.instanceId ?? null,
    CLIENT: (row) => row.clientId ?? null,
    HOST: (row) => row.clientHost ?? null,
    PARTITIONS: (row) => row.assignment.length,
  });

const resetTable = (offsets: readonly ResetOffset[]) =>
  table(offsets, {
    TOPIC: (row) => row.topic,
    PARTITION: (row) => row.partition,
    FROM: (row) => row.previous,
    TO: ({ offset, expired, clamped }) => {
      if (expired) return `${offset} (earlier records have expired)`;
      return clamped === "end" ? `${offset} (the log ends before what was asked)` : offset;
    },
  });
