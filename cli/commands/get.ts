import type { Command } from "commander";
import type { ConsumedRecord } from "../../client/consumed-record.ts";
import { latestOf, searchByKey } from "../../client/search.ts";
import type { Isolation } from "../../client/types.ts";
import { quote } from "../../shared/errors.ts";
import { examples, isolationOption, natural } from "../arguments.ts";
import { addOutputFlags, type OutputFlags, openOutput } from "../export/output.ts";
import type { Session } from "../session.ts";
import { isoTime, placeOf } from "../text.ts";
import { UserError } from "../user-error.ts";

type Flags = OutputFlags & Readonly<{ history?: boolean; partition?: number | "all"; isolation?: Isolation }>;

/** Printed together, so that a table's header has the fields of many. */
const printRecordsMax = 100;

const partitionOrAll = (text: string) => (text.toLowerCase() === "all" ? "all" : natural(text));

export function addGet(program: Command, session: Session): void {
  const command = program
    .command("get <topic> <key>")
    .description("print a key's latest value, or its history")
    .option("--history", "every record with the key, newest first")
    .option("-p, --partition <number>", "search this partition, or all (default: the key's own)", partitionOrAll)
    .addOption(isolationOption());
  addOutputFlags(command)
    .addHelpText(
      "after",
      examples("get orders 4242", "get orders 4242 --history --json", "get orders 4242 --partition all"),
    )
    .action((topic: string, key: string, flags: Flags) => get(session, topic, key, flags));
}

async function get(session: Session, topic: string, key: string, flags: Flags): Promise<void> {
  const { history = false, partition, isolation } = flags;
  const output = openOutput(session, flags);
  const options = { history, partition, isolation, onRetry: session.warnOfRetry };
  const matches = searchByKey(await session.transport(), topic, key, options);
  const waiting: ConsumedRecord[] = [];
  let found = false;
  for await (const record of history ? matches : [await latestOf(matches)]) {
    if (!record) break;
    found = true;
    if (record.value === null) {
      session.tell(`The key was deleted at ${isoTime(record.timestamp)}, by a tombstone at ${placeOf(record)}.`);
    }
    if (waiting.push(record) === printRecordsMax) await output.print(waiting.splice(0));
  }
  if (!found) {
    const elsewhere = "If partitions were added, or its producer places keys another way, try --partition all.";
    const where =
      partition === "all"
        ? topic
        : `${partition === undefined ? "its partition" : `partition ${partition}`} of ${topic}`;
    throw new UserError(
      `The key ${quote(key)} is not in ${where}.`,
      1,
      partition === undefined ? elsewhere : undefined,
    );
  }
  await output.print(waiting);
  await output.end();
}
