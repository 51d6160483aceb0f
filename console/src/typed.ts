// Offsets and times as people type them.
import { offsetAsTime } from "../../shared/protocol/groups/offset-or-time.ts";
import { parseTime } from "../../shared/text/time.ts";

export const exampleTime = "2030-01-31 14:30";

/** A whole number, with or without the commas that the pages show. */
function wholeIn(text: string): number | undefined {
  const value = /^\d[\d,]*$/.test(text) ? Number(text.replaceAll(",", "")) : undefined;
  return Number.isSafeInteger(value) ? value : undefined;
}

/** A date, or a date and time, in the viewer's zone. */
function localTimeIn(text: string): number | undefined {
  const asUtc = parseTime(text.length === 10 ? `${text}T00:00Z` : `${text}Z`);
  return asUtc === undefined ? undefined : Date.parse(new Date(asUtc).toISOString().slice(0, -1));
}

/** ISO 8601 with or without a zone, or an epoch time. A day that the calendar lacks is refused. */
export function readTime(typed: string): number {
  const text = typed.trim();
  const epoch = wholeIn(text);
  const time = epoch === undefined ? (parseTime(text) ?? localTimeIn(text)) : offsetAsTime(epoch)?.getTime();
  if (time !== undefined && time >= 0) return time;
  throw new Error(`There is no such time as "${text}". Give one such as ${exampleTime}, or epoch milliseconds.`);
}

export function readOffset(typed: string): number {
  const offset = wholeIn(typed.trim());
  if (offset === undefined) throw new Error(`An offset is a whole number, which "${typed}" is not.`);
  return offset;
}

/** A number is an offset, unless it is past the log's end and reads as an epoch time. */
export function readOffsetOrTime(typed: string, logEnd: number): { offset: number } | { time: number } {
  const offset = wholeIn(typed.trim());
  return offset === undefined || (offset > logEnd && offsetAsTime(offset)) ? { time: readTime(typed) } : { offset };
}
