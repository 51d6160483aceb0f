/**
 * A table that was lost or restored names older objects than the buckets hold, and would have the newer ones collected.
 * So the table keeps a counter, which each sweep raises and then copies to every broker. A copy that is ahead of the
 * table shows that the table has gone back.
 */
export type Canary = Readonly<{
  /** When the table was first used, or last recovered. */
  born: number;
  tick: number;
}>;

export type RestoreGuard = Canary &
  Readonly<{
    /** Only a recovered table may find marks that are older than itself. */
    recovered: boolean;
    /** Why nothing may be read, written or collected until the table has been recovered. */
    frozen: string | null;
    /** Objects this old may be what a recovery could not place, and are kept until an operator releases them. */
    heldUntil: number;
  }>;

export const newRestoreGuard = (now: number): RestoreGuard => ({
  born: now,
  tick: 0,
  recovered: false,
  frozen: null,
  heldUntil: 0,
});

/** Why `mark`, which must have been read first, shows that the table is not the one that wrote it. */
export function whyBehind(fence: RestoreGuard | undefined, mark: Canary): string | undefined {
  if (!fence || (mark.born !== fence.born && !fence.recovered)) return "the brokers were written with another table";
  const isAhead = mark.born > fence.born || (mark.born === fence.born && mark.tick > fence.tick);
  return isAhead ? "the table is older than the brokers' objects" : undefined;
}
