import { Command, CommanderError } from "commander";
import { CairnlogError } from "../client/errors.ts";
import manifest from "../package.json" with { type: "json" };
import { examples } from "./arguments.ts";
import { commands } from "./commands/index.ts";
import { addSharedFlags, defaultUrl, type Io, Session } from "./session.ts";
import { messageOf, systemCodeOf, UserError, usageExitCode } from "./user-error.ts";

/** Runs one command line, and gives its exit code. */
export async function run(args: readonly string[], io: Io): Promise<number> {
  // A failed write is reported to its own caller.
  for (const stream of [io.stdout, io.stderr]) stream.on("error", () => {});
  const program = new Command("cairnlog")
    .description("Kafka's replicated log with no servers.")
    .version(manifest.version)
    .exitOverride()
    .configureHelp({ showGlobalOptions: true })
    .configureOutput({ writeOut: (text) => io.stdout.write(text), writeErr: (text) => io.stderr.write(text) })
    .showHelpAfterError("Add --help for usage and examples.")
    .addHelpText(
      "after",
      examples(
        "serve",
        "topics create orders --partitions 3",
        "produce orders orders.jsonl --key-field id",
        "consume orders --exit",
        "topics list --stack Cairnlog",
      ),
    );
  addSharedFlags(program);
  const session = new Session(io, () => program.opts());
  for (const add of commands) add(program, session);
  try {
    await program.parseAsync(args, { from: "user" });
    return 0;
  } catch (error) {
    return report(error, session);
  }
}

function report(error: unknown, session: Session): number {
  if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : usageExitCode;
  // The reader has what it wanted, as with `| head`.
  if (systemCodeOf(error) === "EPIPE") return 0;
  const expected = error instanceof UserError || error instanceof CairnlogError || systemCodeOf(error);
  if (!expected) throw error;
  const code = error instanceof CairnlogError ? ` (${error.code})` : "";
  session.tell(`error: ${messageOf(error)}${code}`);
  const note = error instanceof CairnlogError ? hintFor(error, session) : error instanceof UserError && error.note;
  if (note) session.tell(note);
  return error instanceof UserError ? error.exitCode : 1;
}

function hintFor({ code, written }: CairnlogError, { flags, io }: Session): string | undefined {
  if (code === "UNAUTHENTICATED") {
    const mixUp = flags.key === undefined ? "" : " --key is an API key too; produce takes a record's as --record-key.";
    return `Set CAIRNLOG_KEY, or pass --stack NAME to use that stack's admin key.${mixUp}`;
  }
  if (code !== "NETWORK_ERROR" || written !== "no" || flags.url || flags.stack || io.env.CAIRNLOG_URL) return undefined;
  return `Start a server at ${defaultUrl} with "cairnlog serve", set CAIRNLOG_URL, or pass --stack NAME.`;
}
