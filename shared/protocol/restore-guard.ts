/**
 * A table that was lost or restored names older objects than the buckets hold, and would have the newer ones collected.
 * So the table keeps a counter, which each sweep raises and then copies to every broker. A copy that is ahead of the
 * table shows that the table has gone back.
 */
export type Canary = Readonly<{
  /** When the table was first used, or last recovered. */
  createdAt: number;
  counter: number;
}>;

export type RestoreGuard = Canary &
  Readonly<{
    /** Only a recovered table may find canaries that are older than itself. */
    recovered: boolean;
    /** Why nothing may be read, written or collected until the table has been recovered. */
    frozen: string | null;
    /**
     * Objects this old may hold records that a recovery could not give an offset, and are kept until an operator
     * releases them.
     */
    heldUntil: number;
  }>;

export const newRestoreGuard = (now: number): RestoreGuard => ({
  createdAt: now,
  counter: 0,
  recovered: false,
  frozen: null,
  heldUntil: 0,
});

/** Why `canary`, which must have been read first, shows that the table is not the one that wrote it. */
export function whyBehind(guard: RestoreGuard | undefined, canary: Canary): string | undefined {
  if (!guard || (canary.createdAt !== guard.createdAt && !guard.recovered))
    return "the brokers were written with another table";
  const isAhead =
    canary.createdAt > guard.createdAt || (canary.createdAt === guard.createdAt && canary.counter > guard.counter);
  return isAhead ? "the table is older than the brokers' objects" : undefined;
}
