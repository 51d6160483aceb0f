import { type Command, Option } from "commander";
import { addFrontFlags, commaList, commitWindow, httpUrl, someText, wholeNumber } from "../server/flags.ts";
import { StartupError } from "../server/startup-error.ts";
import { headerByteForms } from "../shared/protocol/groups/consumer.ts";
import { isolations } from "../shared/protocol/stability.ts";
import type { ConsumerOptions, DeliveryOptions } from "./consumer-options.ts";
import { type ServerOptions, type Settings, serverDefaults } from "./options.ts";
import { logLevels } from "./telemetry.ts";

const brokersMax = 100;

/** The flags of `npm start`, for any command that runs the server. */
export function addServerFlags(command: Command): Command {
  const { data, brokers, table, bucket, logLevel } = serverDefaults;
  const count = (least: number) => wholeNumber(least, 1_000_000);
  // Before the option's own listener, which would replace the module.
  command.on("option:consumer", () => setConsumerAside(command));
  return addFrontFlags(command, "the address to listen on; beyond loopback, set CAIRNLOG_ADMIN_KEY")
    .option("--data <folder>", "where everything is kept", someText, data)
    .option("--brokers <count>", "how many brokers there are", wholeNumber(1, brokersMax), brokers)
    .option("--no-kafka", "serve HTTP alone")
    .option("--no-auto-create-topics", "do not create a topic when a Kafka client first uses it")
    .option("--endpoint <url>", "use S3 and DynamoDB at this address, such as an emulator's", httpUrl)
    .option("--table <name>", `the table at --endpoint (default: "${table}")`, someText)
    .option("--bucket <name>", `the bucket at --endpoint (default: "${bucket}")`, someText)
    .option(
      "--commit-window-ms <ms>",
      "the least time between packs (default: 0, and 250 with --endpoint)",
      commitWindow,
    )
    .addOption(new Option("--log-level <level>", "the least to print").choices(logLevels).default(logLevel))
    .option(
      "--consumer <module>",
      "push records to this module's handler, as Lambda would; repeatable, each with the flags below after it",
      someText,
    )
    .option("--topics <list>", "the topics that --consumer reads", commaList)
    .option("--group <name>", "the group that holds its offsets", someText)
    .option("--batch-size <count>", "the most records in one call of it", count(1))
    .addOption(new Option("--starting-position <where>", "where it begins").choices(["earliest", "latest"]))
    .option("--retry-attempts <count>", "how often a failed call of it is repeated", count(0))
    .option("--dead-letter-topic <name>", "where records go that it keeps failing on", someText)
    .option("--output-topics <list>", "commit the records that it returns for these topics, exactly once", commaList)
    .addOption(
      new Option("--isolation <level>", "whether it gets records of open and aborted transactions").choices(isolations),
    )
    .addOption(
      new Option("--header-bytes <form>", "signed gives it header bytes as Amazon MSK does").choices(headerByteForms),
    );
}

const consumerFlagNames = [
  "consumer",
  "topics",
  "group",
  "batchSize",
  "startingPosition",
  "retryAttempts",
  "deadLetterTopic",
  "outputTopics",
  "isolation",
  "headerBytes",
] as const;

type ConsumerFlags = Partial<DeliveryOptions> & Readonly<{ consumer?: string }>;
export type ServerFlags = Settings & ConsumerFlags & Readonly<{ earlierConsumers?: readonly ConsumerFlags[] }>;

const consumerFlagsIn = (flags: ConsumerFlags): ConsumerFlags =>
  Object.fromEntries(consumerFlagNames.map((name) => [name, flags[name]]));

/** Each `--consumer` after the first starts with none of the consumer flags that came before it. */
function setConsumerAside(command: Command): void {
  const flags = command.opts<ServerFlags>();
  if (flags.consumer === undefined) return;
  command.setOptionValue("earlierConsumers", [...(flags.earlierConsumers ?? []), consumerFlagsIn(flags)]);
  for (const name of consumerFlagNames) command.setOptionValue(name, undefined);
}

function consumersOf({ consumer: handler, topics, ...delivery }: ConsumerFlags): ConsumerOptions[] {
  if (handler === undefined) {
    refuseWithout("--consumer", { topics, ...delivery });
    return [];
  }
  if (!topics?.length) throw new StartupError(`--consumer needs --topics, and none follows ${handler}`);
  return [{ handler, topics, ...delivery }];
}

function refuseWithout(needed: string, flags: object): void {
  const [stray] = Object.entries(flags).find(([, value]) => value !== undefined) ?? [];
  if (stray) throw new StartupError(`--${stray.replace(/[A-Z]/g, "-$&").toLowerCase()} needs ${needed}`);
}

/** What `startServer` takes, from parsed flags and the environment. */
export function serverOptionsOf(flags: ServerFlags, env = process.env): ServerOptions {
  const { port, host, data, brokers, endpoint, table, bucket, commitWindowMs, corsOrigins, logLevel } = flags;
  const { kafka, kafkaPort, advertisedHost, defaultPartitions, autoCreateTopics, tlsCert, tlsKey } = flags;
  if (kafka === false) {
    refuseWithout("the Kafka ports, which --no-kafka turns off", { kafkaPort, advertisedHost, defaultPartitions });
  }
  if (endpoint === undefined) refuseWithout("--endpoint", { table, bucket });
  const consumers = [...(flags.earlierConsumers ?? []), consumerFlagsIn(flags)].flatMap(consumersOf);
  // A key read from a file often ends in a line break, which no header could carry.
  const adminKey = env.CAIRNLOG_ADMIN_KEY?.trim() || undefined;
  const fronts = { port, host, corsOrigins, adminKey, tlsCert, tlsKey };
  const gateway = { kafka, kafkaPort, advertisedHost, defaultPartitions, autoCreateTopics };
  return { ...fronts, ...gateway, data, brokers, endpoint, table, bucket, commitWindowMs, logLevel, consumers };
}
