// What the records page shows is all in its address, so it can be linked to.
import type { Isolation } from "../../../client/types.ts";
import type { LogRef } from "../route.ts";

export const pageRecordsMax = 50;

/** An offset for each partition. In an address they are listed in the partitions' order. */
export type Offsets = Readonly<Record<number, number>>;

export type Start = Readonly<
  | { kind: "newest" }
  | { kind: "from" | "before"; offsets: Offsets }
  | { kind: "record"; offset: number }
  | { kind: "time"; time: number }
>;

export type View = Readonly<{
  start: Start;
  oldestFirst: boolean;
  /** Only records that contain this. */
  text: string | undefined;
  isolation: Isolation;
}>;

export const listOf = (offsets: Offsets): string => Object.values(offsets).join();

export const isolationIn = (query: URLSearchParams): Isolation =>
  query.get("isolation") === "read_uncommitted" ? "read_uncommitted" : "read_committed";

function startIn(query: URLSearchParams, { partition }: LogRef): Start | undefined {
  const name = (["offset", "time", "from", "before"] as const).find((each) => query.has(each));
  if (!name) return { kind: "newest" };
  const numbers = (query.get(name) ?? "").split(",").map((part) => (/^\d+$/.test(part) ? Number(part) : Number.NaN));
  const [first = 0] = numbers;
  if (!numbers.every(Number.isSafeInteger)) return undefined;
  if (name === "time") return { kind: "time", time: first };
  if (name === "offset") return partition === undefined ? undefined : { kind: "record", offset: first };
  return { kind: name, offsets: partition === undefined ? numbers : { [partition]: first } };
}

export const readsBackwards = ({ kind }: Start): boolean => kind === "newest" || kind === "before";

/** Undefined if the address names no position. */
export function viewIn(query: URLSearchParams, log: LogRef): View | undefined {
  const start = startIn(query, log);
  if (!start) return undefined;
  const oldestFirst = query.has("first") ? query.get("first") === "oldest" : !readsBackwards(start);
  return { start, oldestFirst, text: query.get("text") || undefined, isolation: isolationIn(query) };
}
