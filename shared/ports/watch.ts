import type { Key } from "./table.ts";

export interface Watch {
  /** Resolves when an item may have changed since the watch began or last resolved, and after `waitMs` at the latest. */
  next(waitMs: number): Promise<void>;
  close(): void;
}

/** What a long poll sleeps on. Begin the watch before reading, so that no change falls in between. */
export interface Watcher {
  watch(keys: readonly Key[]): Watch;
}
