// The calls of a long-lived process. As in model.ts, the fixed numbers are averages of counted calls.
import { mebibyte } from "../../shared/limits.ts";
import { claimBytes } from "../../shared/protocol/claims.ts";
import { defaultTuning } from "../../shared/tuning.ts";
import { combine, type Usage } from "./usage.ts";
import { batchesPerSecond, replicas, type Workload } from "./workload.ts";

const packBytesMax = 8 * mebibyte;
/** As stored, without claims. */
const storedBytes = { head: 400, entry: 55 };
/** A pack's appends land a few milliseconds apart, so a waiting fetch reads its heads about this often for each. */
const looksPerPack = 3;

export function packsPerSecond(workload: Workload, windowMs: number): number {
  const requests = batchesPerSecond(workload) / workload.partitionsPerRequest;
  return Math.min(requests, Math.max(1000 / windowMs, workload.bytesPerSecond / packBytesMax));
}

/** For each second. `entries` is one partition's appends. Readers are served from memory, and pay only for heads. */
export function throughProcess(workload: Workload, packs: number, entries: number): Usage {
  const { partitions, readers, fetchEveryMs, bytesPerSecond } = workload;
  if (packs === 0) return combine();
  const tokens = workload.idempotencyKeys ? batchesPerSecond(workload) : 0;
  const looks = fetchEveryMs === 0 ? packs * Math.min(looksPerPack, 1 + partitions) : 1000 / fetchEveryMs;
  const used = combine(
    [replicas, { objectWrites: packs, objectBytesWritten: bytesPerSecond }],
    [partitions * entries, appending((tokens / partitions / entries) * claimBytes({ kind: "token" }))],
    [tokens, { tableCalls: 2.15, tableReadUnits: 1.15, tableWriteUnits: 1 }],
    // The topic and the restore guard are read once a second.
    [readers * partitions * looks + 2 * Math.min(1, packs), { tableCalls: 1, tableReadUnits: 1 }],
  );
  return { ...used, processCalls: used.tableCalls + used.objectWrites, processBytes: used.objectBytesWritten };
}

/** One append with this many bytes of claims, and its share of a spill and of the page's deletion. */
function appending(claims: number): Usage {
  const perSpill = Math.min(defaultTuning.spillAtEntries, Math.ceil(defaultTuning.spillAtClaimBytes / claims));
  const unitsOf = (bytes: number) => Math.max(1, bytes / 1024 + 0.5);
  const headWith = (count: number) => unitsOf(storedBytes.head + count * (storedBytes.entry + claims));
  return combine(
    [1, { tableCalls: 1, tableWriteUnits: headWith((perSpill + 1) / 2) }],
    [1 / perSpill, { tableCalls: 3, tableWriteUnits: headWith(perSpill) + 2 * unitsOf(perSpill * storedBytes.entry) }],
  );
}
