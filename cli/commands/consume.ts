import { type Command, Option } from "commander";
import type { ConsumedRecord } from "../../client/consumed-record.ts";
import type { Consumer, ReadOptions } from "../../client/consumer.ts";
import { GroupConsumer } from "../../client/group-consumer.ts";
import { type Start, TopicConsumer } from "../../client/topic-consumer.ts";
import type { Isolation, PositionReset } from "../../client/types.ts";
import { timeMistake } from "../../shared/protocol/groups/offset-or-time.ts";
import { isolations } from "../../shared/protocol/stability.ts";
import { chosenPartitions, examples, naturals, positive, separator, start } from "../arguments.ts";
import { recordLine } from "../record-line.ts";
import type { Session } from "../session.ts";
import { escapeControlsInJson, printable } from "../text.ts";
import { interruptedExitCode, UserError, usageExitCode } from "../user-error.ts";

type Flags = Readonly<{
  from: Start;
  exit?: boolean;
  group?: string;
  partition?: number[];
  count?: number;
  keySeparator?: string;
  null: string;
  isolation?: Isolation;
}>;

const maxRecords = 5_000;
/** Short, so that a run that was killed holds up the next one only briefly. */
const sessionTimeoutMs = 10_000;
/** A run that is meant to end must not wait for ever on a broken cluster. */
const exitRetryMs = 60_000;
const newline = Buffer.from("\n");
const resetReasons: Readonly<Record<PositionReset["reason"], string>> = {
  retention: "the records between have expired",
  truncation: "an unclean election cut the log there",
  "out-of-range": "the log ends there",
  reset: "the group was reset",
};

export function addConsume(program: Command, session: Session): void {
  program
    .command("consume <topic>")
    .description("print a topic's values, one a line")
    .option("-o, --from <where>", "earliest, latest, an offset, a time, or a span back from now", start, "earliest")
    .option("-e, --exit", "stop at the end, rather than wait for more")
    .option("-g, --group <name>", "read as a member of this group, and commit what was printed")
    .addOption(new Option("-p, --partition <numbers>", "only these partitions").argParser(naturals).conflicts("group"))
    .option("-n, --count <number>", "stop after this many records", positive)
    .option("-K, --key-separator <text>", "print the key and this before each value", separator)
    .option("--null <text>", "what to print for a tombstone or a missing key", "")
    .addOption(
      new Option("--isolation <level>", "whether to print records of open and aborted transactions").choices(
        isolations,
      ),
    )
    .addHelpText(
      "after",
      examples(
        "consume orders --exit",
        "consume orders --from 15m -K '\\t'",
        "consume orders --group billing",
        "cairnlog consume orders --exit --json | cairnlog produce orders-copy",
      ),
    )
    .action(async (topic: string, flags: Flags) => {
      const signal = session.io.catchInterrupt();
      const consumer = await open(session, topic, flags, signal);
      const render = renderer(session, flags);
      // A group commits a batch only once the next is asked for, and so only what standard output has taken.
      for await (const records of consumer.batches()) await session.write(render(records));
      // Ctrl-C is how a tail ends, but it leaves a dump incomplete.
      if (signal.aborted && flags.exit) throw new UserError("Interrupted.", interruptedExitCode);
    });
}

async function open(session: Session, topic: string, flags: Flags, signal: AbortSignal): Promise<Consumer> {
  const { from, group, partition: partitions } = flags;
  if (group !== undefined && typeof from !== "string") {
    const reset = `cairnlog groups reset ${group} --topic ${topic} --to WHERE`;
    throw new UserError(`A group goes on from its own offsets. To move them, run: ${reset}`, usageExitCode);
  }
  const transport = await session.transport();
  const states = chosenPartitions(await (await session.admin()).describeTopic(topic), partitions);
  const end = Math.max(...states.map(({ highWatermark }) => highWatermark));
  const mistake = typeof from === "number" && timeMistake(from, end);
  if (mistake) throw new UserError(`${mistake}. Give --from a time in that form, or a span such as 1h.`);
  if (typeof from === "number" && from > end) throw new UserError(`Offset ${from} is past the end, which is ${end}.`);
  const options: ReadOptions = {
    maxRecords,
    stopAtEnd: flags.exit,
    isolation: flags.isolation,
    limit: flags.count,
    retryMs: flags.exit ? exitRetryMs : undefined,
    signal,
    onRetry: session.warnOfRetry,
    onReset: ({ partition, from, offset, reason }) =>
      session.tell(
        `warning: partition ${partition} goes on at offset ${offset}${from === null ? "" : `, not ${from}`}: ${resetReasons[reason]}`,
      ),
  };
  return group === undefined
    ? new TopicConsumer(transport, { ...options, topic, partitions, from })
    : new GroupConsumer(transport, {
        ...options,
        group,
        topics: [topic],
        sessionTimeoutMs,
        reset: from === "latest" ? from : "earliest",
      });
}

function renderer(
  { flags: { json }, io }: Session,
  flags: Flags,
): (records: readonly ConsumedRecord[]) => string | Buffer {
  const onTerminal = io.stdout.isTTY;
  if (json) {
    return (records) => {
      const lines = records.map((record) => `${recordLine(record)}\n`).join("");
      return onTerminal ? escapeControlsInJson(lines) : lines;
    };
  }
  const absent = Buffer.from(flags.null);
  const between = flags.keySeparator === undefined ? undefined : Buffer.from(flags.keySeparator);
  const shown = (bytes: Uint8Array | null) => (bytes && onTerminal ? Buffer.from(printable(bytes)) : (bytes ?? absent));
  return (records) =>
    Buffer.concat(
      records.flatMap(({ key, value }) => [...(between ? [shown(key), between] : []), shown(value), newline]),
    );
}
