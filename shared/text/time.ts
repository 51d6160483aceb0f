/** The last millisecond that a `Date` can hold. */
export const timeMax = 8_640_000_000_000_000;

const isoTime = /^(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d)(:\d\d)?(?:[.,](\d+))? ?(?:Z|([+-]\d\d)(?::?(\d\d))?)$/i;

/** Epoch milliseconds of an ISO 8601 time with a zone. Undefined for anything else, such as 30 February. */
export function parseTime(text: string): number | undefined {
  const match = isoTime.exec(text);
  if (!match) return undefined;
  const [, date, minutes, seconds = ":00", fraction = "", zoneHours = "+00", zoneMinutes = "00"] = match;
  const local = `${date}T${minutes}${seconds}.${fraction.padEnd(3, "0").slice(0, 3)}`;
  if (new Date(`${local}Z`).toJSON() !== `${local}Z`) return undefined;
  const time = Date.parse(`${local}${zoneHours}:${zoneMinutes}`);
  return time >= 0 ? time : undefined;
}

/** As `parseTime`, and also epoch milliseconds in digits, which is how some Kafka clients write a timestamp. */
export function parseTimestamp(text: string): number | undefined {
  return /^\d{1,16}$/.test(text) && Number(text) <= timeMax ? Number(text) : parseTime(text);
}

export const timeForms = "epoch milliseconds, or an ISO 8601 time with a zone such as 2026-01-01T00:00:00Z";
