import type { TopicPartition } from "../../client/types.ts";

const locale = "en-US";

export const digits = (value: number): string => value.toLocaleString(locale);

export const counted = (count: number, noun: string): string => `${digits(count)} ${noun}${count === 1 ? "" : "s"}`;

export const listed = (items: readonly (string | number)[]): string =>
  new Intl.ListFormat(locale).format(items.map(String));

export const labelOf = ({ topic, partition }: TopicPartition): string => `${topic} / ${partition}`;

const briefItemsMax = 5;

/** The first few items, and a count of the rest. */
export function briefly(items: readonly (string | number)[]): string {
  const rest = items.length - briefItemsMax;
  return listed(rest > 0 ? [...items.slice(0, briefItemsMax), `${digits(rest)} more`] : items);
}

const durationUnits = [
  ["d", 86_400_000],
  ["h", 3_600_000],
  ["min", 60_000],
  ["s", 1_000],
] as const;

const sizeUnits = [
  ["GiB", 2 ** 30],
  ["MiB", 2 ** 20],
  ["KiB", 2 ** 10],
] as const;

function scaled(value: number, units: readonly (readonly [string, number])[], smallest: string): string {
  const [unit, size] = units.find(([, size]) => value >= size) ?? [smallest, 1];
  return `${(value / size).toLocaleString(locale, { maximumFractionDigits: 1 })} ${unit}`;
}

export const duration = (ms: number): string => scaled(ms, durationUnits, "ms");

export const size = (bytes: number): string => scaled(bytes, sizeUnits, "B");

export const clockTime = (time: number): string =>
  new Date(time).toLocaleTimeString(locale, { hourCycle: "h23", timeZoneName: "short" });

const zoneFormat = new Intl.DateTimeFormat(locale, { timeZoneName: "longOffset" });

const padded = (part: number, length = 2): string => String(part).padStart(length, "0");

/**
 * ISO 8601 in the viewer's zone, so it can be pasted wherever a time is asked for. A producer may set a timestamp that
 * no date can hold: that stays a number.
 */
export function dateTime(time: number): string {
  const date = new Date(time);
  if (time < 0 || Number.isNaN(date.getTime())) return String(time);
  const day = `${date.getFullYear()}-${padded(date.getMonth() + 1)}-${padded(date.getDate())}`;
  const zone = zoneFormat.format(date).split("GMT")[1] || "+00:00";
  return `${day} ${date.toLocaleTimeString(locale, { hourCycle: "h23" })}.${padded(date.getMilliseconds(), 3)}${zone}`;
}

export const sum = (values: readonly number[]): number => values.reduce((total, value) => total + value, 0);

/** The least of 1, 2, 5, 10, 20... that `fits`. */
export function roundStep(fits: (step: number) => boolean): number {
  for (let power = 1; power <= Number.MAX_SAFE_INTEGER; power *= 10) {
    const step = [power, 2 * power, 5 * power].find(fits);
    if (step) return step;
  }
  return Number.MAX_SAFE_INTEGER;
}
