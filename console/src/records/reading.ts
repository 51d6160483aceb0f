// Reads a page of records from one partition or from many, in either direction.
import type { PartitionState } from "../../../client/types.ts";
import { mapLimited } from "../../../shared/concurrency.ts";
import { mebibyte } from "../../../shared/limits.ts";
import { Lane, type Reader } from "./lane.ts";
import { charsOf, contains, type LogRecord } from "./record.ts";
import { type Offsets, pageRecordsMax, readsBackwards, type View } from "./view.ts";

const pageCharsMax = 4 * mebibyte;

/** The most that is read for one page, which only a filter comes near. */
export const scanMax = { records: 100_000, chars: 64 * mebibyte, fetches: 5_000 };

/** As many as a browser sends to one host at once. */
const fetchesAtOnce = 6;

export type Page = Readonly<{
  /** In the order in which they were read. */
  records: readonly LogRecord[];
  /** Every record from `low` to before `high` has been looked at. */
  low: Offsets;
  high: Offsets;
  scanned: typeof scanMax;
  /** `end`: nothing is left in the direction of reading. `limit`: `scanMax` was reached. */
  status: "reading" | "full" | "limit" | "end";
}>;

/** A log may end in markers and aborted records, so there need be no record just before this. */
export const endOf = (state: PartitionState, { isolation }: View): number =>
  Math.max(state.logStartOffset, isolation === "read_committed" ? state.lastStableOffset : state.highWatermark);

/** One partition that cannot be read does not keep the others from view. By itself it is tried, to show the error. */
export const readableOf = (states: readonly PartitionState[]): readonly PartitionState[] =>
  states.length === 1
    ? states
    : states.filter(({ leader, replicas }) => leader !== null && replicas.some(({ damaged }) => !damaged));

const withinLog = (offset: number, state: PartitionState, view: View): number =>
  Math.max(state.logStartOffset, Math.min(offset, endOf(state, view)));

async function startOf({ api, topic, view, states, signal }: Reader, state: PartitionState): Promise<number> {
  const { start } = view;
  switch (start.kind) {
    case "newest":
      return Infinity;
    case "record":
      return start.offset;
    case "time":
      if (!readableOf(states).includes(state)) return Infinity;
      return (await api.admin.with({ signal }).offsetForTime(topic, state.partition, start.time)) ?? Infinity;
    default:
      return start.offsets[state.partition] ?? 0;
  }
}

/** A page at the view's start, with nothing read yet. */
export async function openPage(reader: Reader): Promise<Page> {
  const starts = await mapLimited(reader.states, fetchesAtOnce, async (state) => [
    state.partition,
    withinLog(await startOf(reader, state), state, reader.view),
  ]);
  const offsets: Offsets = Object.fromEntries(starts);
  return { records: [], low: offsets, high: offsets, scanned: { records: 0, chars: 0, fetches: 0 }, status: "reading" };
}

/** Partitions are merged by timestamp, and each keeps its own order. */
function nextOf(lanes: readonly Lane[], backwards: boolean): Lane | undefined {
  let [best, bestRank]: [Lane | undefined, number] = [undefined, Infinity];
  for (const lane of lanes) {
    const [record] = lane.waiting;
    const rank = record ? (backwards ? -record.timestamp : record.timestamp) : Infinity;
    if (rank < bestRank) [best, bestRank] = [lane, rank];
  }
  return best;
}

type Options = Readonly<{
  /** Gets the page after each fetch. A page that was cut short can be passed to `readOn` again. */
  report?(partial: Page): void;
  /** Where reading backwards stops, in place of the log's start. */
  floors?: Offsets;
}>;

/** Reads until the page is full, the log ends or `scanMax` is reached. */
export async function readOn(reader: Reader, page: Page, { report, floors }: Options): Promise<Page> {
  const { view } = reader;
  const backwards = readsBackwards(view.start);
  const side = backwards ? "low" : "high";
  const lanes = readableOf(reader.states).map((state) => {
    const { partition } = state;
    const stop = withinLog(backwards ? (floors?.[partition] ?? 0) : Infinity, state, view);
    return new Lane(reader, partition, withinLog(page[side][partition] ?? 0, state, view), stop);
  });
  const [records, scanned] = [[...page.records], { ...page.scanned }];
  let chars = records.reduce((total, record) => total + charsOf(record), 0);
  function pageSoFar(status: Page["status"]): Page {
    const edges = Object.fromEntries(lanes.map(({ partition, edge }) => [partition, edge]));
    return { ...page, [side]: { ...page[side], ...edges }, records: [...records], scanned: { ...scanned }, status };
  }

  while (scanned.records < scanMax.records && scanned.chars < scanMax.chars && scanned.fetches < scanMax.fetches) {
    const dry = lanes.filter((lane) => lane.needsFetch);
    if (dry.length > 0) {
      await mapLimited(dry, fetchesAtOnce, async (lane) => {
        report?.(pageSoFar("reading"));
        await lane.fetch();
        scanned.fetches++;
      });
      continue;
    }
    const lane = nextOf(lanes, backwards);
    if (lane && (records.length >= pageRecordsMax || chars >= pageCharsMax)) return pageSoFar("full");
    const record = lane?.waiting.shift();
    if (!record) return pageSoFar("end");
    scanned.records++;
    scanned.chars += charsOf(record);
    if (view.text !== undefined && !contains(record, view.text)) continue;
    records.push(record);
    chars += charsOf(record);
  }
  return pageSoFar("limit");
}

/** A tail fetches only what `shown` lacks, and skips ahead when the log grows faster than anyone reads. */
export async function advanceTail(reader: Reader, shown: Page): Promise<Page> {
  const fresh = await readOn(reader, await openPage(reader), { floors: shown.high });
  if (fresh.status !== "end") return fresh;
  const records = [...fresh.records, ...shown.records];
  const low = { ...shown.low };
  for (const { partition, offset } of records.splice(pageRecordsMax).reverse()) low[partition] = offset + 1;
  return { ...shown, records, low, high: fresh.high };
}
