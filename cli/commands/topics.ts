import type { Command } from "commander";
import { hasCode } from "../../client/errors.ts";
import { fetchRecords } from "../../client/fetch.ts";
import type { ConfigChanges, Topic } from "../../client/types.ts";
import { examples, naturals, pairs, positive } from "../arguments.ts";
import { partitionColumns } from "../partition-table.ts";
import type { Session } from "../session.ts";
import { counted, table } from "../text.ts";
import { UserError, usageExitCode } from "../user-error.ts";

type Pairs = readonly (readonly [string, string | null])[];
type CreateFlags = Readonly<{
  partitions?: number;
  replicationFactor?: number;
  config?: Pairs;
  assignment?: number[][];
  ifNotExists?: boolean;
}>;
type AlterFlags = Readonly<{ partitions?: number; config?: Pairs; reset?: Pairs }>;

const sampledPartitionsMax = 4;
const sampleRecords = 100;

const assignment = (text: string) => text.split(",").map((brokers) => naturals(brokers.replaceAll(":", ",")));
const resets = (name: string, earlier: Pairs = []): Pairs => [...earlier, [name, null]];

export function addTopics(program: Command, session: Session): void {
  const topics = program
    .command("topics")
    .description("create, list, describe, alter and delete topics")
    .addHelpText("after", examples("topics create orders --partitions 3", "topics describe orders"));

  topics
    .command("create <name>")
    .description("create a topic")
    .option("-p, --partitions <count>", "how many partitions (default: 1)", positive)
    .option("-r, --replication-factor <count>", "how many copies of each (default: 3)", positive)
    .option("-c, --config <name=value>", "a setting, by its name in Kafka; repeatable", pairs)
    .option("--assignment <brokers>", "each partition's brokers, leader first, as in 1:2:3,2:3:1", assignment)
    .option("--if-not-exists", "succeed if it is there already")
    .addHelpText("after", examples("topics create orders -p 6", "topics create users -c cleanup.policy=compact"))
    .action((name: string, flags: CreateFlags) => create(session, name, flags));

  topics
    .command("list")
    .description("list the topics")
    .action(async () => {
      const found = await (await session.admin()).listTopics();
      const lines = table(found, {
        TOPIC: (topic) => topic.name,
        PARTITIONS: (topic) => topic.partitionCount,
        REPLICAS: (topic) => topic.replicationFactor,
        CLEANUP: (topic) => topic.config["cleanup.policy"],
      });
      await session.show(found, lines);
    });

  topics
    .command("describe <name>")
    .description("show each partition's leader, epoch, replicas, ISR and offsets, and the config")
    .action(async (name: string) => {
      const topic = await (await session.admin()).describeTopic(name);
      await session.show(topic, [
        `Topic ${summaryOf(topic)}`,
        "",
        ...table(topic.partitions, partitionColumns),
        "",
        ...table(Object.entries(topic.config), { CONFIG: ([setting]) => setting, VALUE: ([, value]) => value }),
      ]);
    });

  topics
    .command("alter <name>")
    .description("add partitions or change config")
    .option("-p, --partitions <count>", "the new total; keys are placed by it from then on", positive)
    .option("-c, --config <name=value>", "a setting, by its name in Kafka; repeatable", pairs)
    .option("--reset <name>", "put a setting back to its default; repeatable", resets)
    .addHelpText("after", examples("topics alter orders -p 12", "topics alter orders -c retention.ms=86400000"))
    .action((name: string, flags: AlterFlags) => alter(session, name, flags));

  topics
    .command("delete <name>")
    .description("delete a topic and its records")
    .addHelpText("after", examples("topics delete orders --yes"))
    .action(async (name: string) => {
      const admin = await session.admin();
      const { partitions } = await admin.describeTopic(name);
      const records = partitions.reduce((sum, state) => sum + state.logEndOffset - state.logStartOffset, 0);
      await session.confirm(`Delete the topic ${name}, with up to ${counted(records, "record")}?`);
      await admin.deleteTopic(name);
      await session.show({ deleted: name }, `Deleted topic ${name}.`);
    });
}

const summaryOf = ({ name, partitions, replicationFactor }: Topic) =>
  `${name}: ${counted(partitions.length, "partition")}, replication factor ${replicationFactor}.`;

async function create(session: Session, name: string, { ifNotExists, config, ...layout }: CreateFlags): Promise<void> {
  const admin = await session.admin();
  try {
    const topic = await admin.createTopic({ name, ...layout, config: config && Object.fromEntries(config) });
    await session.show(topic, `Created topic ${summaryOf(topic)}`);
  } catch (error) {
    if (!ifNotExists || !hasCode(error, "TOPIC_ALREADY_EXISTS")) throw error;
    const topic = await admin.describeTopic(name);
    await session.show(topic, `Found topic ${summaryOf(topic)}`);
  }
}

async function alter(
  session: Session,
  name: string,
  { partitions, config = [], reset = [] }: AlterFlags,
): Promise<void> {
  const settings = [...config, ...reset];
  if (partitions === undefined && settings.length === 0) {
    throw new UserError("Say what to change, with --partitions, --config or --reset.", usageExitCode);
  }
  const admin = await session.admin();
  const before = await admin.describeTopic(name);
  if (partitions !== undefined && partitions > before.partitions.length && (await mayHoldKeys(session, before))) {
    session.tell(
      `warning: adding partitions moves keys. A key's new records may go to another partition than its old ones, which ` +
        "stay where they are. They can then be read out of order, and compaction and tombstones no longer reach the old.",
    );
    // A script that adds partitions has decided already.
    if (session.io.stdin.isTTY) await session.confirm(`Add partitions to ${name}, for good?`);
  }
  const changes: ConfigChanges | undefined = settings.length > 0 ? Object.fromEntries(settings) : undefined;
  const topic = await admin.alterTopic(name, { partitions, config: changes });
  const old = new Map(Object.entries(before.config));
  const changed = Object.entries(topic.config).filter(([setting, value]) => old.get(setting) !== value);
  await session.show(topic, [
    `Altered topic ${summaryOf(topic)}`,
    ...changed.map(([setting, value]) => `  ${setting}: ${old.get(setting)} -> ${value}`),
  ]);
}

/** Goes by the oldest and newest records of a few partitions. What cannot be read may have keys. */
async function mayHoldKeys(session: Session, { name, partitions }: Topic): Promise<boolean> {
  const transport = await session.transport();
  const filled = partitions.filter((state) => state.highWatermark > state.logStartOffset);
  const samples = filled.slice(0, sampledPartitionsMax).flatMap(({ partition, logStartOffset, highWatermark }) =>
    [logStartOffset, Math.max(logStartOffset, highWatermark - sampleRecords)].map((offset) =>
      fetchRecords(transport, name, partition, { offset, maxRecords: sampleRecords }).then(
        ({ records }) => records.some(({ key }) => key !== null),
        () => true,
      ),
    ),
  );
  return (await Promise.all(samples)).includes(true);
}
