// What the table must hold about entries that have left the tail.

import type { TokenClaim } from "../../../shared/protocol/claims.ts";
import { historyPk } from "../../../shared/store/table/history.ts";
import type { StoredEntry } from "../../../shared/store/table/stored-entries.ts";
import { tokensPk } from "../../../shared/store/table/tokens.ts";
import type { MemoryTable } from "../../support/memory-table.ts";
import type { TrueEntry, TrueLog } from "./true-log.ts";
import { Violation } from "./violation.ts";

type Page = Readonly<{ sk: string; epoch: number; start: number; end: number; entries: readonly StoredEntry[] }>;

export function pagesOf(table: MemoryTable, log: TrueLog): readonly Page[] {
  return table.items(historyPk(log.id)).filter(({ sk }) => sk.startsWith("page#")) as unknown as Page[];
}

/** P4: an active object is of no use unless a page names it. */
export function checkPages(table: MemoryTable, log: TrueLog, checkedTo = 0): void {
  const { replicas, tailStart } = log.head;
  const from = Math.min(...replicas.filter(({ sealedEnd, end }) => sealedEnd < end).map(({ sealedEnd }) => sealedEnd));
  const to = Math.min(tailStart, Math.max(...replicas.map(({ end }) => end)));
  const entries = log.between(Math.max(from, checkedTo), to);
  const pages = entries.length > 0 ? pagesOf(table, log) : [];
  for (const { entry, offset, epoch } of entries) {
    const page = pages.find((it) => it.epoch === epoch && it.end > offset);
    if (page?.entries.some(([objectId]) => objectId === entry.objectId)) continue;
    throw new Violation("P4", `no page of epoch ${epoch} names the entry at offset ${offset} of ${log.name}`);
  }
}

/** P3: a retry must be able to find where its token went. */
export function checkTokenRecord(table: MemoryTable, log: TrueLog, placed: TrueEntry, claim: TokenClaim): void {
  const { token, count, digest } = claim;
  const offset = placed.offset + claim.offsetDelta;
  const item = table.get({ pk: tokensPk(log.id), sk: token });
  const isInEpochHistory = log.head.epochs.some((start) => start.epoch === placed.epoch);
  const isTrue =
    item?.epoch === placed.epoch && item.offset === offset && item.count === count && item.digest === digest;
  if (isTrue && isInEpochHistory) return;
  throw new Violation("P3", `a retry of ${token} would not find it at offset ${offset} of ${log.name}`);
}
