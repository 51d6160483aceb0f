import { partitionPath } from "../../../client/admin.ts";
import type { Fetched } from "../../../client/types.ts";
import type { Api } from "../api.ts";
import type { PartitionRef } from "../route.ts";

export const pageRecordsMax = 50;
const pageBytesMax = 1024 * 1024;

export type Start = Readonly<{ kind: "tail" } | { kind: "offset"; offset: number } | { kind: "time"; time: number }>;

/** The records from `startOffset` to `nextOffset`. */
export type Stretch = Fetched & Readonly<{ startOffset: number }>;

/** Values are asked for as text and never parsed, so every digit of a number is the one that was stored. */
function fetchFrom({ transport }: Api, { topic, partition }: PartitionRef, offset: number | "latest") {
  return transport.request<Fetched>({
    method: "GET",
    path: `${partitionPath(topic, partition)}/records`,
    query: { offset, encoding: "utf8", maxRecords: pageRecordsMax, maxBytes: pageBytesMax },
  });
}

async function wantedOffset(api: Api, ref: PartitionRef, start: Start, end: number): Promise<number> {
  if (start.kind === "tail") return end - pageRecordsMax;
  if (start.kind === "offset") return start.offset;
  return (await api.admin.offsetForTime(ref.topic, ref.partition, start.time)) ?? end;
}

/** A tail fetches only what `shown` lacks, and skips ahead when the log grows faster than anyone reads. */
export async function readStretch(api: Api, ref: PartitionRef, start: Start, shown?: Stretch): Promise<Stretch> {
  const { highWatermark, logStartOffset, leaderEpoch } = await fetchFrom(api, ref, "latest");
  const wanted = await wantedOffset(api, ref, start, highWatermark);
  const startOffset = Math.min(highWatermark, Math.max(logStartOffset, wanted));
  // An election may have cut the log under what is shown.
  const continues =
    start.kind === "tail" &&
    shown?.leaderEpoch === leaderEpoch &&
    shown.nextOffset >= startOffset &&
    shown.nextOffset <= highWatermark;
  const kept = continues ? shown.records.filter(({ offset }) => offset >= startOffset) : [];
  const from = continues ? shown.nextOffset : startOffset;
  if (from === highWatermark) {
    return { records: kept, startOffset, nextOffset: from, highWatermark, logStartOffset, leaderEpoch };
  }
  const fetched = await fetchFrom(api, ref, from);
  return { ...fetched, records: [...kept, ...fetched.records], startOffset, leaderEpoch };
}
