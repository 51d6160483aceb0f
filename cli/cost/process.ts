// The calls of the gateway. As in model.ts, the fixed numbers are averages of counted calls.
import { claimBytes } from "../../shared/protocol/claims.ts";
import { defaultTuning } from "../../shared/tuning.ts";
import { combine, type Usage } from "./usage.ts";
import { batchesPerSecond, claimOf, replicas, type Workload } from "./workload.ts";

/** As stored, without claims. */
const storedBytes = { head: 400, entry: 55 };
/** A waiting fetch reads a head when it starts. Another task's change takes polls to find. */
const looksPerPack = { own: 1.1, others: 4 };

/** With no window, a pack starts when the last is stored, or has taken 50 ms. */
const unwindowedMs = { s3: 50, express: 15 };

export function packsPerSecond(workload: Workload, windowMs: number): number {
  const requests = batchesPerSecond(workload) / workload.partitionsPerRequest;
  return Math.min(
    requests,
    Math.max(
      (workload.tasks * 1000) / (windowMs || unwindowedMs[workload.storage]),
      workload.bytesPerSecond / defaultTuning.packBytesMax,
    ),
  );
}

/** For each second. `entries` is one partition's appends. Readers are served from memory, and pay only for heads. */
export function throughProcess(workload: Workload, packs: number, entries: number): Usage {
  const { partitions, readers, fetchEveryMs, bytesPerSecond, tasks } = workload;
  if (packs === 0) return combine();
  const batches = batchesPerSecond(workload);
  const claim = claimOf(workload);
  const tokens = claim === "token" ? batches : 0;
  const looks = fetchEveryMs === 0 ? packs * (tasks > 1 ? looksPerPack.others : looksPerPack.own) : 1000 / fetchEveryMs;
  const used = combine(
    [replicas, { objectWrites: packs, objectBytesWritten: bytesPerSecond }],
    [
      partitions * entries,
      appending(claim ? (batches / partitions / entries) * claimBytes({ kind: claim }) : 0, tokens === 0),
    ],
    // Between changes that are over a second apart, the heads are polled once a second.
    [readers > 0 && fetchEveryMs === 0 && packs < tasks ? partitions : 0, { tableCalls: 1, tableReadUnits: 1 }],
    // The head is read before an append if it is two seconds old, or if there are several tasks.
    [tasks > 1 || entries <= 0.5 ? partitions * entries : 0, { tableCalls: 1, tableReadUnits: 1 }],
    // A reader gets the other tasks' slices from the store.
    [readers * packs * (1 - 1 / tasks), { objectReads: 1 }],
    [tokens, { tableCalls: 2.15, tableReadUnits: 1.15, tableWriteUnits: 1 }],
    // The topic and the restore guard are read once a second.
    [readers * partitions * looks + 2 * Math.min(1, packs), { tableCalls: 1, tableReadUnits: 1 }],
  );
  return {
    ...used,
    processCalls: used.tableCalls + used.objectWrites + used.objectReads,
    processBytes: used.objectBytesWritten,
  };
}

/** One append with this many bytes of claims, and its share of a spill and of the page's deletion. */
function appending(claims: number, areClaimsPaged: boolean): Usage {
  const perSpill = Math.min(defaultTuning.spillAtEntries, Math.ceil(defaultTuning.spillAtClaimBytes / claims));
  const unitsOf = (bytes: number) => Math.max(1, bytes / 1024 + 0.5);
  const headWith = (count: number) => unitsOf(storedBytes.head + count * (storedBytes.entry + claims));
  return combine(
    [1, { tableCalls: 1, tableWriteUnits: headWith((perSpill + 1) / 2) }],
    [
      1 / perSpill,
      {
        tableCalls: 3,
        tableWriteUnits:
          headWith(perSpill) + 2 * unitsOf(perSpill * (storedBytes.entry + (areClaimsPaged ? claims : 0))),
      },
    ],
  );
}
