import { addAbortSignal } from "node:stream";
import { CairnlogError } from "../../client/errors.ts";
import { type Acks, requestBytesMax } from "../../client/produce.ts";
import type { Topic } from "../../client/types.ts";
import { chosenPartitions } from "../arguments.ts";
import type { Session } from "../session.ts";
import { counted } from "../text.ts";
import { interruptedExitCode, messageOf, reasonOf, systemCodeOf, UserError } from "../user-error.ts";
import { Chunker, readEntries } from "./entries.ts";
import { checkFormatFlags, type FormatFlags, formatOf } from "./format.ts";
import { Importer } from "./importer.ts";
import { findInput, type Input } from "./input.ts";
import type { Warn } from "./item.ts";
import type { Journal } from "./journal.ts";
import { ProgressBar } from "./progress-bar.ts";

export type ProduceFlags = FormatFlags &
  Readonly<{ acks: "0" | "1" | "all"; resume?: string; restart?: boolean; resend?: boolean }>;

const acksByName: Readonly<Record<ProduceFlags["acks"], Acks>> = { "0": 0, "1": 1, all: "all" };
const retryMs = 60_000;
/** How long a line from a pipe waits for others. */
const lingerMs = 100;

/** `cairnlog produce`. */
export async function runImport(session: Session, name: string, file: string | undefined, flags: ProduceFlags) {
  const { io } = session;
  checkFormatFlags(flags);
  const input = await findInput(io, file);
  const transport = await session.transport();
  const topic = await (await session.admin()).describeTopic(name);
  if (flags.partition !== undefined) chosenPartitions(topic, [flags.partition]);
  const acks = acksByName[flags.acks];
  const rules = { flags, name: input.name, topic, requestBytesMax: requestBytesMax(acks), warn: warnOnce(session) };
  const typed = input.name === "standard input" && io.stdin.isTTY;
  if (typed) session.tell(`${formatOf(flags) ? "" : "Each line that you type is a record. "}End with Ctrl-D.`);

  const signal = io.catchInterrupt();
  const bar = new ProgressBar(typed ? undefined : io.stderr, input.file?.bytes);
  const journal = await openJournal(session, topic, input, flags);
  const options = { acks, retryMs, signal, onRetry: session.warnOfRetry };
  const importer = new Importer({ transport, topic, options, journal });
  const source = addAbortSignal(signal, input.open()).on("error", () => {});
  let resuming = false;
  try {
    if (flags.restart) await journal?.clear();
    resuming = true;
    const earlier = await journal?.read();
    resuming = earlier !== undefined;
    if (input.file) {
      const checked = readEntries(
        bar.track(addAbortSignal(signal, input.open()), () => "checking"),
        rules,
      );
      while (!(await checked.next()).done);
    }
    const status = () => (resuming ? "finding where it stopped" : `${counted(importer.stored, "record")} stored`);
    const chunker = new Chunker(readEntries(bar.track(source, status), rules), rules.requestBytesMax);
    if (earlier) {
      const inDoubt = await importer.skip(chunker, earlier);
      resuming = false;
      const { unit = "line" } = importer.lastStored ?? importer.lastInDoubt ?? {};
      session.tell(`Resuming an interrupted import at ${unit} ${(importer.lastStored?.number ?? 0) + 1}.`);
      if (earlier.pending) await importer.settle(inDoubt, earlier.pending, flags.resend ?? false);
    }
    for (;;) {
      const chunk = await chunker.take({ lingerMs: input.file ? undefined : lingerMs });
      if (chunk.length === 0) break;
      await importer.store(chunk);
    }
    await journal?.clear();
  } catch (error) {
    const fate = resuming ? "This run stored nothing." : fateOf(importer, journal !== undefined);
    throw explained(error, input, fate, signal.aborted);
  } finally {
    source.destroy();
    bar.clear();
    await journal?.close();
  }
  const summary = `${acks === 0 ? "Queued" : "Stored"} ${counted(importer.stored, "record")} in ${name}.`;
  await session.show({ topic: name, records: importer.stored }, summary);
}

async function openJournal(session: Session, topic: Topic, input: Input, { resume }: ProduceFlags) {
  const identity = resume === undefined ? input.file?.path : `name:${resume}`;
  if (identity === undefined) return undefined;
  const { Journal } = await import("./journal.ts");
  return Journal.open(session.io.env, topic.id, identity).catch((error: unknown): Journal | undefined => {
    if (!systemCodeOf(error)) throw error;
    const why = `progress cannot be saved (${reasonOf(error)}); set CAIRNLOG_STATE_DIR to a folder that can be written`;
    if (resume !== undefined) throw new UserError(`Cannot --resume: ${why}.`);
    session.tell(`warning: this import will not be resumable, as ${why}`);
    return undefined;
  });
}

function warnOnce(session: Session): Warn {
  const said = new Set<string>();
  return (kind, message) => {
    if (!said.has(kind)) session.tell(`warning: ${message}`);
    said.add(kind);
  };
}

function fateOf({ lastStored, lastInDoubt }: Importer, resumable: boolean): string {
  if (!lastStored && !lastInDoubt) return "Nothing was stored.";
  const units = lastInDoubt?.unit === "line" ? "Lines" : "Records";
  return [
    lastStored && `Everything up to ${lastStored.unit} ${lastStored.number} is stored.`,
    lastInDoubt && `${units} ${(lastStored?.number ?? 0) + 1} to ${lastInDoubt.number} may or may not be stored.`,
    resumable && "Run the same command again to go on, without duplicates.",
  ]
    .filter(Boolean)
    .join(" ");
}

/** However the import stops, it reports what was stored. */
function explained(error: unknown, input: Input, fate: string, interrupted: boolean): unknown {
  if (interrupted) return new UserError("Interrupted.", interruptedExitCode, fate);
  if (error instanceof CairnlogError) return new UserError(`${error.message} (${error.code})`, 1, fate);
  if (!(error instanceof UserError) && !systemCodeOf(error)) return error;
  return new UserError(`${input.name}: ${messageOf(error)}`, 1, fate);
}
