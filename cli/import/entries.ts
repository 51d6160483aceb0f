import { CairnlogError } from "../../client/errors.ts";
import { checkFits, type EncodedRecord, encodeRecord } from "../../client/producer-record.ts";
import type { Topic } from "../../client/types.ts";
import { systemClock } from "../../shared/clock.ts";
import { limits } from "../../shared/limits.ts";
import { JsonFault } from "../../shared/text/json-scanner.ts";
import { Deadline, timedOut } from "../../shared/waiting.ts";
import { UserError } from "../user-error.ts";
import type { LineParser } from "./line-format.ts";
import { atLine, readLines } from "./lines.ts";

export type Entry = Readonly<{ line: number; record: EncodedRecord; origin: number | undefined }>;

export type Rules = Readonly<{ parse: LineParser; topic: Topic; requestBytesMax: number }>;

type TakeOptions = Readonly<{ countMax?: number; lingerMs?: number }>;

const chunkBytesMax = 2 * 1024 * 1024;

/** Records that the topic will take. At the first line that gives none it throws, after those before. */
export async function* readEntries(source: AsyncIterable<Buffer>, rules: Rules): AsyncGenerator<Entry[], void> {
  let line = 0;
  for await (const lines of readLines(source)) {
    const entries: Entry[] = [];
    let fault: unknown;
    try {
      for (const text of lines) {
        line++;
        const parsed = rules.parse(text);
        if (!parsed) continue;
        const { origin, ...fields } = parsed;
        const record = encodeRecord(fields);
        checkFits(record, rules.topic, rules.requestBytesMax);
        entries.push({ line, record, origin });
      }
    } catch (error) {
      fault = error;
    }
    yield entries;
    if (fault instanceof JsonFault) throw atLine(line, `it is not the JSON that is needed: ${fault.message}.`);
    if (fault instanceof UserError || fault instanceof CairnlogError) throw atLine(line, fault.message);
    if (fault) throw fault;
  }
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
