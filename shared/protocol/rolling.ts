import type { PlacedEntry } from "./head.ts";
import { type Segment, type SegmentLimits, totalBytes } from "./segment.ts";

/** An index stores offsets as int32 distances from the segment's base. */
const offsetSpanMax = 2 ** 31 - 1;
/** Keeps a segment's line in the manifest short. */
const epochChangesMax = 32;
const segmentsPerMergeMax = 64;

export type SealLimits = Readonly<{ sealAfterBytes: number; sealAfterEntries: number }>;

/** How much of one seal these entries are: by their bytes or, since a reader pays a GET for each, by their number. */
export function shareOfSeal(entries: readonly PlacedEntry[], limits: SealLimits): number {
  return Math.max(totalBytes(entries) / limits.sealAfterBytes, entries.length / limits.sealAfterEntries);
}

/** Splits entries into new segments by size and by append time. An entry is never split, however large. */
export function rollEntries(entries: readonly PlacedEntry[], limits: SegmentLimits): PlacedEntry[][] {
  const segments: PlacedEntry[][] = [];
  let bytes = 0;
  for (const entry of entries) {
    const open = segments.at(-1);
    const spanMs = entry.time - (open?.[0]?.time ?? 0);
    if (open && bytes + entry.bytes <= limits.bytesMax && spanMs <= limits.spanMsMax) {
      open.push(entry);
      bytes += entry.bytes;
    } else {
      segments.push([entry]);
      bytes = entry.bytes;
    }
  }
  return segments;
}

/**
 * The lowest run of neighbours worth merging. Either it has `fanIn` members and multiplies the size of each, so a byte
 * is rewritten a logarithmic number of times; or it can never grow again, and is rewritten this once.
 */
export function nextMerge(segments: readonly Segment[], limits: SegmentLimits, fanIn: number): Segment[] | undefined {
  const groups = groupsThatFit(segments, limits);
  for (const group of groups) {
    const isClosed = group !== groups.at(-1);
    if (isClosed && group.length <= segmentsPerMergeMax && worthClosing(group, fanIn)) return group;
    const run = firstTier(group, fanIn);
    if (run) return run;
  }
  return undefined;
}

/** Rewriting a large segment only to absorb one or two tiny segments costs more than keeping them. */
function worthClosing(group: readonly Segment[], fanIn: number): boolean {
  const largest = Math.max(...group.map((segment) => segment.bytes));
  return group.length >= fanIn || (group.length > 1 && largest * 2 <= totalBytes(group));
}

function firstTier(group: readonly Segment[], fanIn: number): Segment[] | undefined {
  const growth = Math.max(1.5, fanIn / 2);
  for (let start = 0; start + fanIn <= group.length; start++) {
    const window = group.slice(start, start + segmentsPerMergeMax);
    let [bytes, largest, length] = [0, 0, 0];
    for (const [index, segment] of window.entries()) {
      bytes += segment.bytes;
      largest = Math.max(largest, segment.bytes);
      if (index + 1 >= fanIn && largest * growth <= bytes) length = index + 1;
    }
    if (length > 0) return window.slice(0, length);
  }
  return undefined;
}

function groupsThatFit(segments: readonly Segment[], limits: SegmentLimits): Segment[][] {
  const groups: Segment[][] = [];
  let open = { members: [] as Segment[], baseOffset: 0, bytes: 0, firstAppendedAt: 0, epochChanges: 0 };
  for (const segment of segments) {
    const lastEpoch = open.members.at(-1)?.epochs.at(-1)?.[0];
    const epochChanges = segment.epochs.filter(([epoch]) => epoch !== lastEpoch).length;
    const fits =
      open.members.length > 0 &&
      open.bytes + segment.bytes <= limits.bytesMax &&
      segment.appendedAt - open.firstAppendedAt <= limits.spanMsMax &&
      segment.endOffset - open.baseOffset <= offsetSpanMax &&
      open.epochChanges + epochChanges <= epochChangesMax;
    if (!fits) {
      const { baseOffset, firstAppendedAt } = segment;
      open = { members: [], baseOffset, bytes: 0, firstAppendedAt, epochChanges: 0 };
      groups.push(open.members);
    }
    open.members.push(segment);
    open.bytes += segment.bytes;
    open.epochChanges += epochChanges;
  }
  return groups;
}
