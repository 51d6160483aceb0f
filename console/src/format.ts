const locale = "en-US";

export const digits = (value: number): string => value.toLocaleString(locale);

export const counted = (count: number, noun: string): string => `${digits(count)} ${noun}${count === 1 ? "" : "s"}`;

export const listed = (items: readonly (string | number)[]): string =>
  new Intl.ListFormat(locale).format(items.map(String));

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

export const clockTime = (time: number): string => new Date(time).toLocaleTimeString(locale, { hourCycle: "h23" });

/** In the viewer's zone. A producer may set a timestamp that no date can hold: that stays a number. */
export function dateTime(time: number): string {
  const date = new Date(time);
  if (time < 0 || Number.isNaN(date.getTime())) return String(time);
  const day = [date.getFullYear(), date.getMonth() + 1, date.getDate()].map((part) => String(part).padStart(2, "0"));
  return `${day.join("-")} ${clockTime(time)}`;
}

/** The least of 1, 2, 5, 10, 20... that `fits`. */
export function roundStep(fits: (step: number) => boolean): number {
  for (let power = 1; power <= Number.MAX_SAFE_INTEGER; power *= 10) {
    const step = [power, 2 * power, 5 * power].find(fits);
    if (step) return step;
  }
  return Number.MAX_SAFE_INTEGER;
}
