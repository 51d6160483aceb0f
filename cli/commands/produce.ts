import { type Command, InvalidArgumentError, Option } from "commander";
import { parseTime } from "../../shared/text/time.ts";
import { choice, examples, natural, pairs, separator } from "../arguments.ts";
import { delimiterOption, formats, names } from "../formats.ts";
import type { ProduceFlags } from "../import/import.ts";
import { timestampUnits } from "../import/timestamps.ts";
import type { Session } from "../session.ts";

const about = `
Formats:
  text      each line is a value (the default, unless the first line is a record)
  jsonl     each line is a JSON value
  json      each element of an array, or each of several values, however indented
  csv, tsv  each row becomes a JSON object, named by the header; cells stay text
  records   each line is a whole record, as consume --json prints it
  whole     the input is one value, and may be binary

Text is UTF-8, or UTF-16 with a byte order mark. A file is checked whole before anything is stored.
If an import of a file is interrupted, run the same command again: it goes on where it stopped.`;

function zone(text: string): string {
  const written = text.replace(/^utc$/i, "Z");
  if (/^[z+-]/i.test(written) && parseTime(`2000-01-01T00:00${written}`) !== undefined) return written;
  throw new InvalidArgumentError("It must be Z, or an offset from UTC such as +01:00.");
}

export function addProduce(program: Command, session: Session): void {
  const keyOption = (flags: string, description: string, ...others: string[]) =>
    new Option(flags, description).conflicts(others);
  program
    .command("produce <topic> [file]")
    .description("store a file, or standard input: its lines, rows or JSON values, or all of it as one record")
    .addOption(choice("-f, --format <format>", "how to read the input; see below", formats))
    .addOption(
      keyOption("--key-field <path>", "take the key from this column or JSON field, such as user.id", "keySeparator"),
    )
    .addOption(
      keyOption(
        "-K, --key-separator <text>",
        "take the key from before this; takes \\t and \\x1f",
        "recordKey",
      ).argParser(separator),
    )
    .addOption(keyOption("-k, --record-key <text>", "give every record this key", "keyField"))
    .option("-H, --header <name=value>", "add this header to every record; repeatable", pairs)
    .option("--timestamp-field <path>", "take the timestamp from this column or JSON field: a number, or ISO 8601")
    .addOption(choice("--timestamp-unit <unit>", "what such a number counts (default: ms)", timestampUnits))
    .option("--timestamp-zone <offset>", "for such a time that has no zone: Z, or as in +01:00", zone)
    .option("--null <text>", "what stands for a tombstone, a missing key or a null cell")
    .addOption(delimiterOption("with csv: what separates cells (default: what the header has of , ; | and tab)"))
    .option("--header-line <number>", "with csv: the line that names the columns, or 0 if none does", natural)
    .option("--columns <names>", "with csv: only these columns, or with --header-line 0 the names of all", names)
    .option("--json-columns <names>", "with csv: these columns hold numbers, true and false, or other JSON", names)
    .option("--decimal-comma", "with --json-columns: numbers are written as in 12,50")
    .option("--skip-blank", "leave out blank lines, which in plain text are records too")
    .option("-p, --partition <number>", "send every record to this partition", natural)
    .addOption(new Option("--keep-partitions", "with records, use each one's own partition").conflicts("partition"))
    .addOption(choice("--acks <acks>", "whose copies to wait for", ["0", "1", "all"]).default("all"))
    .option("--resume <name>", "keep progress under this name, which makes standard input resumable")
    .option("--restart", "forget an interrupted import, and store everything again")
    .option("--resend", "on resuming, send again any records whose fate can no longer be told")
    .addHelpText("after", about)
    .addHelpText(
      "after",
      examples(
        "echo hello | cairnlog produce greetings",
        "produce orders orders.jsonl --key-field customer.id",
        "produce orders orders.csv --format csv --key-field id --json-columns total --timestamp-field placed",
        "produce orders orders.json --format json --timestamp-field created --timestamp-unit s",
        "produce images logo.png --format whole -k logo",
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
