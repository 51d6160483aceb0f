import type { Key } from "../../ports/table.ts";
import type { PartitionId } from "../../protocol/head.ts";

/** A partition's pages, forgotten epochs and events share a key, apart from the head's and its write limit. */
export type HistoryKind = "page" | "epoch" | "event";

export const historyPk = (id: PartitionId): string => `history#${id.topicId}#${id.partition}`;

export function historyKey(id: PartitionId, kind: HistoryKind, ...parts: string[]): Key {
  return { pk: historyPk(id), sk: [kind, ...parts].join("#") };
}

/** The bounds of a query for one kind, or for those of it that begin with `parts`. */
export function historyRange(id: PartitionId, kind: HistoryKind, ...parts: string[]) {
  const { pk, sk } = historyKey(id, kind, ...parts);
  return { pk, from: `${sk}#`, to: `${sk}#~` };
}
