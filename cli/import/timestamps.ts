import { quote } from "../../shared/errors.ts";
import { offsetAsTime } from "../../shared/protocol/groups/offset-or-time.ts";
import { parseTime, timeMax } from "../../shared/text/time.ts";
import { UserError } from "../user-error.ts";

/** The power of ten that turns each into milliseconds. */
const exponents = { s: 3, ms: 0, us: -3, ns: -6 } as const;
export const timestampUnits = Object.keys(exponents);

export type TimestampFlags = Readonly<{ timestampUnit?: keyof typeof exponents; timestampZone?: string }>;

/** Epoch milliseconds, from a number or an ISO 8601 time. Nothing is guessed: not the unit, the zone or a date's order. */
export function timestampFrom(text: string, { timestampUnit = "ms", timestampZone }: TimestampFlags): number {
  const [, whole, fraction = ""] = /^(\d{1,20})(?:\.(\d+))?$/.exec(text) ?? [];
  if (whole !== undefined) {
    // Cut as digits, since a double would round nanoseconds up into the next millisecond.
    const time = Number(
      (whole + fraction.padEnd(3, "0")).slice(0, Math.max(0, whole.length + exponents[timestampUnit])),
    );
    if (time <= timeMax) return time;
    throw new UserError(`the time ${text} is too far off. Give its unit in --timestamp-unit: s, ms, us or ns.`);
  }
  const inZone = (zone: string) => parseTime(text + zone) ?? parseTime(`${text}T00:00${zone}`);
  const time = parseTime(text) ?? (timestampZone === undefined ? undefined : inZone(timestampZone));
  if (time !== undefined) return time;
  throw new UserError(
    inZone("Z") === undefined
      ? `the time ${quote(text)} is neither a number nor in ISO 8601, such as 2026-01-31T09:00:00Z.`
      : `the time ${quote(text)} has no zone. Give one, as in --timestamp-zone Z or --timestamp-zone +01:00.`,
  );
}

/** What to say of a timestamp that would be a time of this century in seconds or microseconds. */
export function unitMistake(timestamp: number): string | undefined {
  const meant = offsetAsTime(timestamp);
  if (!meant || meant.getTime() === timestamp) return undefined;
  const unit = meant.getTime() > timestamp ? "seconds" : "microseconds";
  return `the timestamp ${timestamp} looks like ${unit}, but is stored as milliseconds: ${new Date(timestamp).toJSON()}.`;
}
