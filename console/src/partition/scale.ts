import { roundStep } from "../format.ts";

export const blockCount = 32;
const blocksPerTick = 8;

/** The stretch of the log in the picture: `blockCount` blocks of `step` offsets each, from `start`. */
export type Scale = Readonly<{ start: number; step: number }>;

/** The finest scale that shows both offsets. It moves a tick at a time, so that a growing log is seen to grow. */
export function scaleFor(lowest: number, highest: number): Scale {
  function startAt(step: number): number {
    const tick = step * blocksPerTick;
    return Math.max(0, (Math.floor(highest / tick) + 1) * tick - step * blockCount);
  }
  const step = roundStep((step) => startAt(step) <= lowest);
  return { start: startAt(step), step };
}

export const ticksOf = ({ start, step }: Scale): number[] =>
  Array.from({ length: blockCount / blocksPerTick }, (_, index) => start + index * blocksPerTick * step);

/** How far across the picture an offset lies, from 0 to 100. */
export const percentAt = ({ start, step }: Scale, offset: number): number =>
  Math.min(100, Math.max(0, (100 * (offset - start)) / (step * blockCount)));

export const pointAt = (scale: Scale, offset: number) => ({ left: `${percentAt(scale, offset)}%` });

export const stretchOf = (scale: Scale, from: number, to: number) => ({
  ...pointAt(scale, from),
  width: `${Math.max(0, percentAt(scale, to) - percentAt(scale, from))}%`,
});
