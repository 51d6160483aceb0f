import { type Command, Option } from "commander";
import type { Consumer, ReadOptions } from "../../client/consumer.ts";
import { GroupConsumer } from "../../client/group-consumer.ts";
import { type Start, TopicConsumer } from "../../client/topic-consumer.ts";
import type { PositionReset } from "../../client/types.ts";
import { timeMistake } from "../../shared/protocol/groups/offset-or-time.ts";
import { chosenPartitions, examples, isolationOption, naturals, offsetOrTime, positive, start } from "../arguments.ts";
import { watchForClose } from "../export/closed-pipe.ts";
import { addOutputFlags, type OutputFlags, openOutput } from "../export/output.ts";
import { findRanges, type RangeFlags } from "../export/ranges.ts";
import type { Session } from "../session.ts";
import { interruptedExitCode, UserError, usageExitCode } from "../user-error.ts";

type Flags = OutputFlags &
  RangeFlags &
  Readonly<{
    from: Start;
    exit?: boolean;
    group?: string;
    partition?: number[];
    count?: number;
  }>;

const maxRecords = 5_000;
/** Short, so that a run that was killed holds up the next one only briefly. */
const sessionTimeoutMs = 10_000;
/** A run that is meant to end must not wait for ever on a broken cluster. */
const exitRetryMs = 60_000;
const resetReasons: Readonly<Record<PositionReset["reason"], string>> = {
  retention: "the records between have expired",
  truncation: "an unclean election cut the log there",
  "out-of-range": "the log ends there",
  reset: "the group was reset",
};

export function addConsume(program: Command, session: Session): void {
  const command = program
    .command("consume <topic>")
    .description("print a topic's values, one a line, or export them as CSV or JSON")
    .option("-o, --from <where>", "earliest, latest, an offset, a time, or a span back from now", start, "earliest")
    .addOption(
      new Option("--until <where>", "stop before this offset or time, or at the end")
        .argParser(offsetOrTime)
        .conflicts("group")
        .implies({ exit: true }),
    )
    .addOption(
      new Option("--last <number>", "only the newest records, this many in all, and then stop")
        .argParser(positive)
        .conflicts(["from", "group"])
        .implies({ exit: true }),
    )
    .option("-e, --exit", "stop at the end, rather than wait for more")
    .option("-g, --group <name>", "read as a member of this group, and commit what was printed")
    .addOption(new Option("-p, --partition <numbers>", "only these partitions").argParser(naturals).conflicts("group"))
    .option("-n, --count <number>", "stop after this many records", positive)
    .addOption(isolationOption());
  addOutputFlags(command)
    .addHelpText(
      "after",
      examples(
        "consume orders --exit",
        "consume orders --from 15m -K '\\t'",
        "consume orders --last 10",
        "consume orders --from 2026-01-31T09:00Z --until 2026-01-31T10:00Z",
        "consume orders --group billing",
        "consume users --exit -K '\\x1f' --null NULL",
        "consume orders --exit --format csv --columns _key,_timestamp,total --bom > orders.csv",
        "consume orders --exit --format json > orders.json",
        "consume images --from 7 -n 1 --format whole > logo.png",
        "cairnlog consume orders --exit --json | cairnlog produce orders-copy",
      ),
    )
    .action(async (topic: string, flags: Flags) => {
      await session.checkKeyFlag(`To find a record by its key, run: cairnlog get ${topic} KEY`);
      const output = openOutput(session, flags);
      const interrupted = session.io.catchInterrupt();
      const unread = new AbortController();
      const stopWatching = watchForClose(session.io.stdout, () => unread.abort());
      try {
        const consumer = await open(session, topic, flags, AbortSignal.any([interrupted, unread.signal]));
        // A group commits a batch only once the next is asked for, and so only what standard output has taken.
        for await (const records of consumer.batches()) await output.print(records);
      } catch (error) {
        if (!unread.signal.aborted && !interrupted.aborted) throw error;
      } finally {
        stopWatching();
      }
      // Ctrl-C is how a tail ends, but it leaves a dump incomplete.
      if (interrupted.aborted && flags.exit) throw new UserError("Interrupted.", interruptedExitCode);
      await output.end();
    });
}

async function open(session: Session, topic: string, flags: Flags, signal: AbortSignal): Promise<Consumer> {
  const { from, until, group, partition: partitions } = flags;
  if (group !== undefined && typeof from !== "string") {
    const reset = `cairnlog groups reset ${group} --topic ${topic} --to WHERE`;
    throw new UserError(`A group goes on from its own offsets. To move them, run: ${reset}`, usageExitCode);
  }
  const transport = await session.transport();
  const states = chosenPartitions(await (await session.admin()).describeTopic(topic), partitions);
  const end = Math.max(...states.map(({ highWatermark }) => highWatermark));
  for (const flag of ["from", "until"] as const) {
    const place = flags[flag];
    const mistake = typeof place === "number" && timeMistake(place, end);
    if (mistake) throw new UserError(`${mistake}. Give --${flag} a time in that form, or a span such as 1h.`);
  }
  if (typeof from === typeof until && Number(from) > Number(until))
    throw new UserError("--from is after --until.", usageExitCode);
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
  const source = { transport, topic, retry: { signal, retryMs: exitRetryMs, onRetry: session.warnOfRetry } };
  const ranges = (flags.last ?? until) === undefined ? undefined : await findRanges(source, states, flags);
  return group === undefined
    ? new TopicConsumer(transport, { ...options, topic, partitions, from }, ranges)
    : new GroupConsumer(transport, {
        ...options,
        group,
        topics: [topic],
        sessionTimeoutMs,
        reset: from === "latest" ? from : "earliest",
      });
}
