import type { LogError } from "../../../shared/errors.ts";
import type { LogRecord } from "../../../shared/kafka/record.ts";
import type { Sequence } from "../../../shared/protocol/claims.ts";
import { recordsIn, type TrueEntry, type TrueLog } from "./true-log.ts";

/** A record as clients know it. Its serial number is unique in a run, and travels inside it. */
export type Value = Readonly<{ serial: number; key: string; tombstone: boolean }>;

export type Acks = 0 | 1 | "all";

export type Outcome = Readonly<
  | { kind: "acknowledged"; offset: number; epoch: number }
  | { kind: "queued" }
  /** The client was told `written: no`. */
  | { kind: "refused"; error: LogError | undefined }
  | { kind: "unknown" }
>;

export type Attempt = { readonly acks: Acks; readonly startedAt: number; endedAt: number; outcome: Outcome };

/** One request, and every attempt to send it. */
export type Send = Readonly<{
  producer: number;
  log: TrueLog;
  values: readonly Value[];
  /** Of an idempotent producer. */
  sequence?: Sequence | undefined;
  /** Whether the log is excused for not recognising a retry. */
  mayRepeat?: (() => boolean) | undefined;
  expectedOffset: number | undefined;
  attempts: Attempt[];
}>;

/** An answered fetch, which claims to hold all there is in `[from, to)`. */
export type Poll = Readonly<{
  log: TrueLog;
  startedAt: number;
  from: number;
  to: number;
  records: readonly Readonly<{ serial: number; offset: number }>[];
  /** Part of the reading to the end, after the faults. */
  final: boolean;
}>;

/** What the clients saw, with true times. `outputs` are the values sent in transactions, which have checks of their own. */
export type History = Readonly<{ sends: Send[]; polls: Poll[]; outputs?: Set<number> }>;

export function serialOf({ value, headers }: LogRecord): number {
  const [high = 0, low = 0] = value ?? headers[0]?.value ?? [];
  return (high << 8) | low;
}

export type Appearance = Readonly<{ placed: TrueEntry; offset: number }>;

const indexes = new WeakMap<TrueLog, { entries: number; bySerial: Map<number, Appearance[]> }>();

/** Every place where the request's first record has been, cut ones too. It goes by the bytes, and trusts no claim. */
export function appearancesOf({ log, values }: Pick<Send, "log" | "values">): readonly Appearance[] {
  const index = indexes.get(log) ?? { entries: 0, bySerial: new Map<number, Appearance[]>() };
  indexes.set(log, index);
  for (const placed of log.appended.slice(index.entries)) {
    for (const record of recordsIn(placed)) {
      const serial = serialOf(record);
      index.bySerial.set(serial, [...(index.bySerial.get(serial) ?? []), { placed, offset: record.offset }]);
    }
  }
  index.entries = log.appended.length;
  return index.bySerial.get(values[0]?.serial ?? -1) ?? [];
}

/** Clients stop retrying in time, but the queue does not. P3 has checked whether the window had really passed. */
export const mayBeDoubled = ({ attempts, mayRepeat }: Send): boolean =>
  attempts.some(({ acks }) => acks === 0) || mayRepeat?.() === true;
