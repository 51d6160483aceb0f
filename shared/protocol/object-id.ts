import type { Head } from "./head.ts";

const timeDigits = 9;
export const objectIdRandomLength = 10;

/** An id carries a time: the clock's, or just above the floor, which a faster clock may have raised past it. */
export function objectId(head: Head, now: number, randomText: string): string {
  const time = Math.max(now, head.gcFloor + 1);
  return time.toString(36).padStart(timeDigits, "0") + randomText;
}

export const timeOfObject = (id: string): number => Number.parseInt(id.slice(0, timeDigits), 36);

/** Collection may already have deleted an object that is not. */
export const isAboveFloor = (head: Head, id: string): boolean => timeOfObject(id) > head.gcFloor;
