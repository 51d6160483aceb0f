import type { LogError } from "../../../shared/errors.ts";
import type { TrueLog } from "./true-log.ts";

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
  digest: string;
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

/** What the clients saw, with true times. */
export type History = Readonly<{ sends: Send[]; polls: Poll[] }>;
