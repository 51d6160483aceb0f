import { mapLimited } from "../../concurrency.ts";
import type { Context } from "../../ports/context.ts";
import { producerClaims } from "../../protocol/claims.ts";
import { endOf, epochAt, epochEnd, placedTail, placeEntry } from "../../protocol/epoch-history.ts";
import { type Head, isSingleRequest, leastSealedEnd, type PartitionId, type PlacedEntry } from "../../protocol/head.ts";
import type { Deadline } from "../../waiting.ts";
import { openItem } from "../format.ts";
import { historyKey, historyRange } from "./history.ts";
import { queryFirst, sortable } from "./paging.ts";
import { decodeEntry, encodeEntry, type StoredEntry } from "./stored-entries.ts";

/** Entries of one epoch that have left the tail. Pages of concurrent spills may overlap, but never disagree. */
type Page = Readonly<{ epoch: number; start: number; end: number; entries: readonly StoredEntry[] }>;

/** The log has moved on since the head was read, and what that head names is gone. Read it again. */
export class StaleHead extends Error {
  override readonly name = "StaleHead";
}

const entriesPerRead = 1_024;
const pagesPerQueryMax = 64;
const deletesAtOnce = 32;

export async function putPage(ctx: Context, id: PartitionId, entries: readonly PlacedEntry[]): Promise<void> {
  const [first, last] = [entries[0], entries.at(-1)];
  if (!first || !last) return;
  const stored = entries.map((entry) =>
    encodeEntry({ ...entry, holders: [], claims: isSingleRequest(entry) ? entry.claims : producerClaims(entry) }),
  );
  const page: Page = { epoch: first.epoch, start: first.offset, end: endOf(last), entries: stored };
  await ctx.table.put({ ...pageKey(id, page.epoch, page.end), f: entries.every(isSingleRequest) ? 1 : 2, ...page });
}

/** The entries that cover `[from, to)`, in order, or the first `entriesMax` of them. */
export async function readEntries(
  ctx: Context,
  head: Head,
  from: number,
  to: number,
  entriesMax: number,
): Promise<PlacedEntry[]> {
  const entries: PlacedEntry[] = [];
  for (let next = from; next < to && entries.length < entriesMax; ) {
    const wanted = Math.min(entriesMax - entries.length, to - next);
    const found = next < head.tailStart ? await readSpilled(ctx, head, next, wanted) : placedTail(head);
    const before = next;
    for (const entry of found) {
      if (entry.offset > next || next >= to || entries.length === entriesMax) break;
      if (endOf(entry) <= next) continue;
      entries.push(entry);
      next = endOf(entry);
    }
    if (next === before) throw new StaleHead(`no page holds offset ${next}`);
  }
  return entries;
}

/** The entries that cover `[from, to)`, read a bounded number at a time. */
export async function* entriesBetween(ctx: Context, head: Head, from: number, to: number): AsyncGenerator<PlacedEntry> {
  for (let next = from; next < to; ) {
    for (const entry of await readEntries(ctx, head, next, to, entriesPerRead)) {
      yield entry;
      next = endOf(entry);
    }
  }
}

export async function readEntryAt(ctx: Context, head: Head, offset: number): Promise<PlacedEntry | undefined> {
  return (await readEntries(ctx, head, offset, head.logEnd, 1))[0];
}

async function readSpilled(ctx: Context, head: Head, offset: number, entriesWanted: number): Promise<PlacedEntry[]> {
  const epoch = epochAt(head, offset);
  if (epoch === undefined) return [];
  const items = await queryFirst(ctx.table, {
    ...historyRange(head.id, "page", sortable(epoch)),
    from: pageKey(head.id, epoch, offset + 1).sk,
    limit: Math.min(pagesPerQueryMax, Math.ceil(entriesWanted / ctx.tuning.spillAtEntries)),
  });
  // A page may go on past a truncation, or hold entries that this head still has in its tail.
  const end = Math.min(epochEnd(head, epoch), head.tailStart);
  return items.flatMap((item) => entriesOf(openItem<Page>("page", item))).filter((entry) => entry.offset < end);
}

function entriesOf(page: Page): PlacedEntry[] {
  let next = page.start;
  return page.entries.map((stored) => {
    const entry = placeEntry(decodeEntry(stored), page.epoch, next);
    next = endOf(entry);
    return entry;
  });
}

/** Deletes the pages that every replica has sealed. False if the deadline came first. */
export async function collectPages(ctx: Context, head: Head, deadline: Deadline): Promise<boolean> {
  const sealedEnd = leastSealedEnd(head);
  // A later epoch may have truncated the log, and be using these offsets again.
  const isSpent = (page: Page) => page.epoch <= head.leaderEpoch && page.end <= sealedEnd;
  const range = historyRange(head.id, "page");
  let { from } = range;
  do {
    const items = await queryFirst(ctx.table, { ...range, from, limit: pagesPerQueryMax });
    const spent = items.filter((item) => isSpent(openItem<Page>("page", item)));
    await mapLimited(spent, deletesAtOnce, ({ pk, sk }) => ctx.table.delete({ pk, sk }));
    const lastItem = items[pagesPerQueryMax - 1];
    if (!lastItem) return true;
    // An epoch's pages are sorted by end offset. Once one must be kept, so must the rest, and they need not be read.
    const last = openItem<Page>("page", lastItem);
    from = (isSpent(last) ? pageKey(head.id, last.epoch, last.end + 1) : pageKey(head.id, last.epoch + 1, 0)).sk;
  } while (!deadline.passed);
  return false;
}

const pageKey = (id: PartitionId, epoch: number, end: number) => historyKey(id, "page", sortable(epoch), sortable(end));
