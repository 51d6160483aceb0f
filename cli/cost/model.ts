// The fixed numbers here are averages of calls counted in the simulator. test/calls/ checks that the two still agree.

import { limits, mebibyte } from "../../shared/limits.ts";
import { defaultTuning } from "../../shared/tuning.ts";
import { packsPerSecond, throughProcess } from "./process.ts";
import { combine, frontUnitsOf, handlerMs, memoryGib, type Usage } from "./usage.ts";
import { batchesPerSecond, replicas, type Workload } from "./workload.ts";

/** As the sealing of a replica reads them. Importing the figure would load the codecs at every start. */
const activeObjectsAtOnce = 48;
const { spillAtEntries, sealAfterBytes, sealAfterEntries, sealAfterMs, mergeFanIn, segmentBytesMax } = defaultTuning;

/** Mean seconds of waiting. */
const waits = {
  s3: { put: 0.065, slowestPut: 0.087, get: 0.033, perMebibyte: 0.02 },
  express: { put: 0.0095, slowestPut: 0.014, get: 0.0053, perMebibyte: 0.01 },
  read: 0.005,
  write: 0.0075,
  invoke: 0.015,
  betweenRequests: 0.02,
};

/** What the workload uses each second, background work included. */
export function usageOf(workload: Workload): Usage {
  const { partitions, partitionsPerRequest, readers, windowMs } = workload;
  const batches = batchesPerSecond(workload);
  const rate = batches / partitions;
  const uploads = windowMs === undefined ? batches / partitionsPerRequest : packsPerSecond(workload, windowMs);
  const entries = Math.min(rate, uploads);
  const requests =
    windowMs === undefined
      ? combine([uploads, producing(workload, rate)], [partitions * readers, reading(workload, rate)])
      : throughProcess(workload, uploads, entries);
  // An upload for one partition is no pack. Collecting a pack begins by reading its header.
  const packs = Math.min(uploads, Math.max(0, partitions * entries - uploads));
  // A transaction's marker is an entry of its own.
  const markers = workload.transactions ? rate : 0;
  return combine(
    [1, sweeping(workload)],
    [workload.transactions ? batches / partitionsPerRequest : 0, transacting(workload)],
    [Math.min(1, workload.pushConsumers) * partitions * wakeUps(entries), { invocations: 1 }],
    [workload.pushConsumers, pushing(workload, entries)],
    [partitions, scrubbing(workload)],
    [1, requests],
    [partitions, maintenance(workload, entries + markers, entries)],
    [packs, { objectReads: 1 }],
  );
}

const tableReads = (count: number) => ({ tableCalls: count, tableReadUnits: count });

/** How often the stream calls a function for a partition that changes at this rate. */
const wakeUps = (rate: number): number => Math.min(rate, 1 / (0.3 + 0.5 / rate));

/** A function keeps the topic and the restore guard for a second, and a key for three. */
function lookUps(requestsPerSecond: number, secondsEach: number): number {
  const betweenRequests = Math.max(secondsEach, 1 / requestsPerSecond);
  return 2 * Math.min(1, betweenRequests) + Math.min(1, betweenRequests / 3);
}

/** For one request to a function. `rate` is a partition's batches a second. */
function producing(workload: Workload, rate: number): Usage {
  const { direct, partitionsPerRequest: batches, idempotencyKeys } = workload;
  const bytes = batches * workload.batchBytes;
  const store = waits[workload.storage];
  const transfer = (store.perMebibyte * bytes) / mebibyte;
  // The function itself writes to each broker that leads one of the partitions.
  const followers = direct ? 0 : Math.max(0, replicas - batches);
  const upload = store.slowestPut + transfer + (followers > 0 ? waits.invoke : 0);
  // On a busy partition the head is read again near the end of the upload, and the token too if the tail has spilled.
  const looksAgain = Math.min(1, rate * upload) + Math.min(1, (rate * upload) / spillAtEntries);
  const firstLooks = lookUps(batchesPerSecond(workload) / batches, 2 * upload);
  const seconds = upload + waits.write + (firstLooks / 2) * waits.read;
  return combine(
    [1, { requests: 1, frontUnits: frontUnitsOf(bytes), frontBytes: bytes }],
    [1, { invocations: 1, waitingGibSeconds: memoryGib.other * seconds }],
    [followers, { invocations: 1, waitingGibSeconds: memoryGib.other * (store.put + transfer) }],
    [replicas, { objectWrites: 1, objectBytesWritten: bytes }],
    [firstLooks + batches * (1 + looksAgain), tableReads(1)],
    // Each partition's token, and the routing record that the topic's route looks for.
    [idempotencyKeys ? batches + Math.min(1, batches - 1) : 0, tableReads(1)],
    // The append, to a head of one or two kilobytes, and the token's item. Without a key, a function draws a token.
    [batches, { tableCalls: 2, tableWriteUnits: batches > 1 ? 2.95 : 2.65 }],
    // The spill writes a page and the head, and the page is collected.
    [batches / spillAtEntries, { tableCalls: 3, tableWriteUnits: 5 }],
    [1 / spillAtEntries, { waitingGibSeconds: memoryGib.other * 0.03 }],
  );
}

/** What a one-request transaction adds to a produce: its item, and a marker in each partition. */
function transacting({ partitionsPerRequest: partitions, windowMs }: Workload): Usage {
  const calls = combine(
    [1, { tableCalls: 6, tableReadUnits: 3, tableWriteUnits: 6 }],
    [partitions, { tableCalls: 3, tableReadUnits: 2, tableWriteUnits: windowMs === undefined ? 1.2 : 2.2 }],
  );
  if (windowMs !== undefined)
    return { ...calls, tableReadUnits: calls.tableReadUnits + partitions, processCalls: calls.tableCalls };
  return { ...calls, waitingGibSeconds: memoryGib.other * (6 * waits.read + 4 * waits.write) };
}

/** For each second of one push consumer. `rate` is a partition's entries. An event takes all that is waiting. */
function pushing(workload: Workload, rate: number): Usage {
  const { partitions, bytesPerSecond } = workload;
  const store = waits[workload.storage];
  const sweep = { invocations: 1, ...tableReads(3 + 2 * partitions), waitingGibSeconds: memoryGib.other * 0.03 };
  if (rate === 0) return combine([1000 / defaultTuning.sweepEveryMs, sweep]);
  const stepSeconds = handlerMs / 1000 + waits.invoke + store.get + 3 * waits.read + waits.write;
  // A run goes on for as long as records keep coming, so a busy partition starts few.
  const steps = rate / (1 + rate * stepSeconds);
  const runs = steps / (1 + 2 * (rate * stepSeconds) ** 2);
  const each = combine(
    [wakeUps(rate), { ...tableReads(2), waitingGibSeconds: memoryGib.other * 0.02 }],
    [
      runs,
      {
        invocations: 1,
        tableCalls: 8,
        tableReadUnits: 6,
        tableWriteUnits: 2,
        waitingGibSeconds: memoryGib.other * 0.04,
      },
    ],
    [steps, { tableCalls: 5, tableReadUnits: 4, tableWriteUnits: 1, waitingGibSeconds: memoryGib.other * stepSeconds }],
    [rate, { objectReads: 1 }],
  );
  const moving = { objectBytesRead: 1, waitingGibSeconds: (memoryGib.other * store.perMebibyte) / mebibyte };
  return combine([1000 / defaultTuning.sweepEveryMs, sweep], [partitions, each], [bytesPerSecond, moving]);
}

/** For each second of a partition: the stream, sealing, merging, trimming and collecting. `rate` is its entries, and `stored` those with an object. */
function maintenance(workload: Workload, rate: number, stored: number): Usage {
  if (rate === 0) return combine();
  const store = waits[workload.storage];
  const bytesPerSecond = workload.bytesPerSecond / workload.partitions;
  const followerRuns = workload.direct ? 0 : replicas - 1;
  const byTime = rate / (1 + (rate * sealAfterMs) / 1000);
  // A maintenance run seals all that has arrived since the last one, so longer runs happen less often.
  const runs = Math.max(
    byTime,
    Math.min(Math.max(rate / sealAfterEntries, bytesPerSecond / sealAfterBytes), 1 / (20 * store.put)),
  );
  const fullSegments = bytesPerSecond / segmentBytesMax;
  const seals = Math.max(runs, fullSegments);
  const rewrites = Math.min(3, Math.log(seals / fullSegments) / Math.log(mergeFanIn));
  const merges = (seals / (mergeFanIn - 1)) * Math.min(1, rewrites);
  const trims = Math.max(fullSegments, 1000 / workload.retentionMs);
  const garbageCollections = Math.min(seals, 1000 / defaultTuning.collectAfterMs);
  const bytesMoved = replicas * bytesPerSecond * (1 + rewrites);
  const controller = (seconds: number) => ({ waitingGibSeconds: memoryGib.controller * seconds });
  const committing = combine(
    [replicas, { objectWrites: 1, objectReads: 1, tableCalls: 4, tableWriteUnits: 1.6, tableReadUnits: 3 }],
    [followerRuns, { invocations: 1, waitingGibSeconds: memoryGib.other * 2 * store.put }],
    [1, controller(3 * store.put + 2 * store.get)],
  );
  const building = combine(
    [replicas, { objectWrites: 3, objectReads: 1 }],
    [followerRuns, { waitingGibSeconds: memoryGib.other * (store.slowestPut + store.get) }],
    [1, controller(2 * store.slowestPut + 3 * store.get)],
  );
  return combine(
    [wakeUps(stored), { invocations: 1 }],
    [runs, { invocations: 1, tableCalls: 14, tableWriteUnits: 9, tableReadUnits: 11, ...controller(0.1) }],
    [seals + merges + trims, committing],
    [seals + merges, building],
    [stored + merges * mergeFanIn, { objectReads: 1, ...controller(store.get / activeObjectsAtOnce) }],
    [
      garbageCollections,
      { objectWrites: replicas, objectReads: replicas, ...tableReads(10), ...controller(6 * store.put) },
    ],
    [bytesMoved, { objectBytesWritten: 1, objectBytesRead: 1, ...controller((2 * store.perMebibyte) / mebibyte) }],
  );
}

/** For each second of one reader on one partition. */
function reading(workload: Workload, rate: number): Usage {
  const store = waits[workload.storage];
  const bytesPerSecond = rate * workload.batchBytes;
  const isWaiting = workload.fetchEveryMs === 0;
  const quickest = waits.betweenRequests + waits.read + 2 * store.get;
  const paced = isWaiting
    ? Math.max(1000 / limits.waitMsMax, Math.min(rate, 1 / quickest))
    : 1000 / workload.fetchEveryMs;
  const fetches = Math.max(paced, bytesPerSecond / limits.storedBatchBytesMax);
  const [batches, bytes] = [rate / fetches, bytesPerSecond / fetches];
  const busySeconds =
    2 * waits.read + Math.min(3, Math.sqrt(batches)) * store.get + (store.perMebibyte * bytes) / mebibyte;
  const seconds = isWaiting ? Math.max(busySeconds, 1 / fetches - waits.betweenRequests) : busySeconds;
  const looks = 1 + looksIn(seconds - busySeconds) + Math.min(1, batches / spillAtEntries);
  const fetch = combine(
    [1, { requests: 1, frontUnits: frontUnitsOf(bytes), frontBytes: bytes, objectBytesRead: bytes }],
    [1, { invocations: 1, waitingGibSeconds: memoryGib.other * seconds }],
    // What has been sealed is read many batches at a time.
    [Math.min(batches, sealAfterEntries, sealAfterBytes / workload.batchBytes), { objectReads: 1 }],
    [looks + lookUps(fetches, seconds), tableReads(1)],
  );
  return combine([fetches, fetch]);
}

/** A waiting fetch reads the head after 25 ms, and then half as late again each time, up to once a second. */
function looksIn(seconds: number): number {
  const growing = Math.min(seconds, 2);
  return Math.log(1 + growing / 0.05) / Math.log(1.5) + seconds - growing;
}

/** For each second: the sweep reads and rewrites a canary on every broker, and looks in its indexes. */
function sweeping({ storage }: Workload): Usage {
  const seconds = waits[storage].slowestPut + 1.5 * waits[storage].get + 0.05;
  const sweep = combine(
    [replicas, { objectWrites: 1, objectReads: 1 }],
    [1, { tableCalls: 9, tableWriteUnits: 1, tableReadUnits: 8 }],
    [1, { invocations: 1, waitingGibSeconds: memoryGib.controller * seconds }],
  );
  return combine([1000 / defaultTuning.sweepEveryMs, sweep]);
}

/** For each second of a partition. A scrub reads the start of every replica, and one segment. */
function scrubbing({ storage, bytesPerSecond, retentionMs, partitions }: Workload): Usage {
  const bytes = Math.min(segmentBytesMax, (bytesPerSecond * retentionMs) / 1000 / partitions);
  const seconds = 7 * waits[storage].get + (waits[storage].perMebibyte * bytes) / mebibyte;
  const scrub = { objectReads: 13, objectBytesRead: bytes, tableCalls: 10, tableWriteUnits: 6, tableReadUnits: 8 };
  return combine([1000 / defaultTuning.scrubEveryMs, { ...scrub, waitingGibSeconds: memoryGib.controller * seconds }]);
}
