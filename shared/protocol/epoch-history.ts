import type { Entry, Head, PlacedEntry, Position } from "./head.ts";

/** Undefined for an offset whose epoch has been pruned. */
export function epochAt(head: Head, offset: number): number | undefined {
  return head.epochs.findLast((start) => start.startOffset <= offset)?.epoch;
}

/** Where the epoch after `epoch` begins, or the log's end. */
export function epochEnd(head: Head, epoch: number): number {
  return head.epochs.find((start) => start.epoch > epoch)?.startOffset ?? head.logEnd;
}

/** Whether the log still has what was once appended at `position`. An epoch never uses an offset twice. */
export function inEpochHistory(head: Head, position: Position): boolean {
  return position.offset < head.logEnd && epochAt(head, position.offset) === position.epoch;
}

export function placeEntry(entry: Entry, epoch: number, offset: number): PlacedEntry {
  const { objectId, position, claims, count, bytes, time, maxTimestamp, holders } = entry;
  return { objectId, position, claims, count, bytes, time, maxTimestamp, holders, epoch, offset };
}

export function placedTail(head: Head): PlacedEntry[] {
  let next = head.tailStart;
  return head.tail.map((entry) => {
    const epoch = epochAt(head, next);
    if (epoch === undefined) throw new Error(`the epoch history does not cover offset ${next}, which is in the tail`);
    next += entry.count;
    return placeEntry(entry, epoch, next - entry.count);
  });
}

export const endOf = (entry: PlacedEntry): number => entry.offset + entry.count;

/** The tail's entries from its oldest epoch: what one page may hold. */
export function oldestEpochOfTail(head: Head): PlacedEntry[] {
  const tail = placedTail(head);
  return tail.filter((entry) => entry.epoch === tail[0]?.epoch);
}
