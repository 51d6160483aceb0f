import { CairnlogError } from "../../client/errors.ts";
import { checkFits, type EncodedRecord, encodeRecord } from "../../client/producer-record.ts";
import type { Topic } from "../../client/types.ts";
import { systemClock } from "../../shared/clock.ts";
import { limits } from "../../shared/limits.ts";
import { JsonFault } from "../../shared/text/json-scanner.ts";
import { Deadline, timedOut } from "../../shared/waiting.ts";
import { type Format, isTable } from "../formats.ts";
import { UserError } from "../user-error.ts";
import { type FormatFlags, readerFor, settleFormat } from "./format.ts";
import { atLine, filled, type Warn } from "./item.ts";
import { recordParser } from "./record-parser.ts";
import { unitMistake } from "./timestamps.ts";

/** Where a user finds an entry: by its line, or where lines and records do not go together, by counting from 1. */
export type Position = Readonly<{ unit: "line" | "record"; number: number }>;

export type Entry = Position & Readonly<{ record: EncodedRecord; origin: number | undefined }>;

export type Rules = Readonly<{ flags: FormatFlags; name: string; topic: Topic; requestBytesMax: number; warn: Warn }>;

type TakeOptions = Readonly<{ countMax?: number; lingerMs?: number }>;

const hintsOnJson: Partial<Record<Format, string>> = {
  jsonl: " For an array or indented JSON, use --format json.",
  records: " Each record must be on one line; jq -c '.[]' makes that of an array.",
};

const chunkBytesMax = 2 * 1024 * 1024;

/** Records that the topic will take. At the first item that gives none it throws, after those before. */
export async function* readEntries(source: AsyncIterable<Buffer>, rules: Rules): AsyncGenerator<Entry[], void> {
  const { flags, warn } = rules;
  const { opening, whole } = await peek(source);
  const format = settleFormat(flags, rules.name, opening, warn);
  const parse = recordParser(format, flags);
  const unit = format === "json" || format === "whole" || isTable(format) ? "record" : "line";
  let number = 0;
  for await (const items of readerFor(format, flags, warn)(whole)) {
    yield* filled<Entry>((entries) => {
      for (const { line, content } of items) {
        number++;
        try {
          const parsed = parse(content);
          if (!parsed) continue;
          const { origin, ...fields } = parsed;
          const record = encodeRecord(fields);
          checkFits(record, rules.topic, rules.requestBytesMax);
          entries.push({ unit, number, record, origin });
          const mistake = typeof fields.timestamp === "number" && !flags.timestampUnit && unitMistake(fields.timestamp);
          if (mistake) warn("unit", `line ${line}: ${mistake}${flags.timestampField ? " See --timestamp-unit." : ""}`);
        } catch (error) {
          throw located(error, format, line, number);
        }
      }
    });
  }
}

function located(error: unknown, format: Format | undefined, line: number, number: number): unknown {
  if (!(error instanceof JsonFault || error instanceof UserError || error instanceof CairnlogError)) return error;
  const hint = (format && hintsOnJson[format]) ?? "";
  const fault =
    error instanceof JsonFault ? `it is not the JSON that is needed: ${error.message}.${hint}` : error.message;
  if (format === "whole") return new UserError(fault);
  return format === "json" ? new UserError(`record ${number}, on line ${line}: ${fault}`) : atLine(line, fault);
}

/** The first block of a source, and all of it. */
async function peek(source: AsyncIterable<Buffer>): Promise<{ opening: Buffer; whole: AsyncIterable<Buffer> }> {
  const blocks = source[Symbol.asyncIterator]();
  const first = await blocks.next();
  async function* whole(): AsyncGenerator<Buffer, void> {
    if (first.done) return;
    yield first.value;
    yield* { [Symbol.asyncIterator]: () => blocks };
  }
  return { opening: first.done ? Buffer.alloc(0) : first.value, whole: whole() };
}

/** Cuts entries into chunks that each fit one request. */
export class Chunker {
  readonly #source: AsyncIterator<Entry[], void>;
  readonly #bytesMax: number;
  #ready: Entry[] = [];
  #at = 0;
  /** Kept when a wait for it runs out. Gives false at the end. */
  #reading: Promise<boolean> | undefined;

  constructor(source: AsyncIterator<Entry[], void>, requestBytesMax: number) {
    this.#source = source;
    this.#bytesMax = Math.min(chunkBytesMax, requestBytesMax - 1);
  }

  /**
   * Empty at the end. With `lingerMs`, a chunk waits only that long for more once it has begun.
   * A fault in the input is thrown only once every entry before it has been taken.
   */
  async take({ countMax = limits.recordsPerRequestMax, lingerMs }: TakeOptions): Promise<Entry[]> {
    const chunk: Entry[] = [];
    let bytes = 0;
    let deadline: Deadline | undefined;
    while (chunk.length < countMax) {
      const entry = this.#ready[this.#at];
      if (entry) {
        bytes += entry.record.wireBytes;
        if (bytes > this.#bytesMax && chunk.length > 0) break;
        chunk.push(entry);
        this.#at++;
        continue;
      }
      this.#reading ??= this.#read();
      const more = chunk.length === 0 ? this.#reading : this.#reading.catch(() => false);
      if (chunk.length > 0 && lingerMs !== undefined) deadline ??= new Deadline(systemClock, lingerMs);
      const outcome = await (deadline?.race(more) ?? more);
      if (outcome === timedOut || !outcome) break;
    }
    return chunk;
  }

  async #read(): Promise<boolean> {
    const next = await this.#source.next();
    if (next.done) return false;
    this.#ready = next.value;
    this.#at = 0;
    this.#reading = undefined;
    return true;
  }
}
