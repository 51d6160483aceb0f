/** From September 2001 to 2100. The gaps between the units leave out "very large" numbers such as 9999999999. */
const secondsMin = 1_000_000_000;
const secondsMax = 4_102_444_800;
/** Seconds, milliseconds and microseconds. */
const unitsPerSecond = [1, 1_000, 1_000_000];

/** The time that an offset would be, had it been meant as one. */
export function offsetAsTime(offset: number): Date | undefined {
  const seconds = unitsPerSecond.map((units) => offset / units).find((at) => at >= secondsMin && at < secondsMax);
  return seconds === undefined ? undefined : new Date(Math.round(seconds * 1000));
}

/** Why to refuse an offset that is plainly a time. A log can grow that long, so one that it has reached is an offset. */
export function timeMistake(offset: number, logEnd: number): string | undefined {
  const time = offset > logEnd ? offsetAsTime(offset) : undefined;
  return (
    time && `The offset ${offset} is past the log's end (${logEnd}), and looks like the time ${time.toISOString()}`
  );
}
