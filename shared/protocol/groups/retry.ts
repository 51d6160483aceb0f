import type { Cursor, Failure } from "./cursor.ts";

const firstPauseMs = 100;

/** From here on it is the sweep that retries, once a minute. */
const pauseMsMax = 30_000;

const pauseMs = (failures: number): number => Math.min(pauseMsMax, firstPauseMs * 2 ** failures);

/** Keeps a cursor within one write unit, unless the error is far from ASCII. */
const errorLengthMax = 500;

/** An error that says nothing about the records: the handler could not be called, or the log not be read. */
export function afterFailure(cursor: Cursor, error: string, now: number): Cursor & { failure: Failure } {
  const { attempts = 0, refusals = 0, since = now } = cursor.failure ?? {};
  const retryAt = now + pauseMs(attempts);
  const text = error.slice(0, errorLengthMax).replace(/\p{Surrogate}/gu, "\ufffd");
  return { ...cursor, failure: { error: text, since, attempts: attempts + 1, refusals, retryAt } };
}

/** Records that a handler has refused together. `end` is one past the last one's offset. */
export type Refusal = Readonly<{ count: number; end: number; error: string }>;

/** Several records are tried again in halves. One alone has used up a try. */
export function afterRefusal(cursor: Cursor, { count, end, error }: Refusal, now: number): Cursor {
  const { failure } = afterFailure(cursor, error, now);
  // Compaction may have removed the record that was refused before.
  const earlier = cursor.suspect?.end === end ? failure.refusals : 0;
  return {
    ...cursor,
    suspect: { end, batchSize: Math.ceil(count / 2) },
    // Halving is progress, so the pause grows only with the refusals of one record.
    failure: { ...failure, refusals: count === 1 ? earlier + 1 : 0, retryAt: now + pauseMs(earlier) },
  };
}
