import { type Command, Option } from "commander";
import { choice, examples, natural, pairs, separator } from "../arguments.ts";
import type { ProduceFlags } from "../import/import.ts";
import { formats } from "../import/line-format.ts";
import type { Session } from "../session.ts";

const about = `
Input is UTF-8, or UTF-16 with a byte order mark. A file is checked whole before anything is stored.
If an import of a file is interrupted, run the same command again: it goes on where it stopped.`;

export function addProduce(program: Command, session: Session): void {
  const keyOption = (flags: string, description: string, ...others: string[]) =>
    new Option(flags, description).conflicts(others);
  program
    .command("produce <topic> [file]")
    .description("store each line of a file, or of standard input, as a record")
    .addOption(
      choice(
        "-f, --format <format>",
        "text; jsonl, which checks that each value is JSON; or records, as consume --json prints them (default: records if the first line is one, else text)",
        formats,
      ),
    )
    .addOption(keyOption("--key-field <path>", "take the key from this JSON field, such as user.id", "keySeparator"))
    .addOption(
      keyOption("-K, --key-separator <text>", "take the key from before this", "recordKey").argParser(separator),
    )
    .addOption(keyOption("-k, --record-key <text>", "give every record this key", "keyField"))
    .option("-H, --header <name=value>", "add this header to every record; repeatable", pairs)
    .option("--null <text>", "store a value that equals this as a tombstone")
    .option("--skip-blank", "leave out blank lines, which in plain text are records too")
    .option("-p, --partition <number>", "send every record to this partition", natural)
    .addOption(new Option("--keep-partitions", "with records, use each one's own partition").conflicts("partition"))
    .addOption(choice("--acks <acks>", "whose copies to wait for", ["0", "1", "all"]).default("all"))
    .option("--resume <name>", "keep progress under this name, which makes standard input resumable")
    .option("--restart", "forget an interrupted import, and store every line again")
    .option("--resend", "on resuming, send again any records whose fate can no longer be told")
    .addHelpText("after", about)
    .addHelpText(
      "after",
      examples(
        "echo hello | cairnlog produce greetings",
        "produce orders orders.jsonl --key-field customer.id",
        "produce users users.tsv -K '\\t' --null ''",
        "zcat big.log.gz | cairnlog produce logs --resume big",
      ),
    )
    .action(async (topic: string, file: string | undefined, flags: ProduceFlags) => {
      const { runImport } = await import("../import/import.ts");
      await session.checkKeyFlag("To give the records a key, use --record-key (-k).");
      await runImport(session, topic, file, flags);
    });
}
