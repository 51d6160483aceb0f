// The canary and the restore guard are stored with other attribute names than the code uses.
import type { Canary, RestoreGuard } from "../protocol/restore-guard.ts";

export type StoredCanary = Readonly<{ born: number; tick: number }>;
export type StoredRestoreGuard = StoredCanary & Omit<RestoreGuard, keyof Canary>;

export const encodeCanary = ({ createdAt, counter }: Canary): StoredCanary => ({ born: createdAt, tick: counter });
export const decodeCanary = ({ born, tick }: StoredCanary): Canary => ({ createdAt: born, counter: tick });

export function encodeRestoreGuard({ createdAt, counter, ...rest }: RestoreGuard): StoredRestoreGuard {
  return { ...encodeCanary({ createdAt, counter }), ...rest };
}

export function decodeRestoreGuard({ born, tick, ...rest }: StoredRestoreGuard): RestoreGuard {
  return { ...decodeCanary({ born, tick }), ...rest };
}
