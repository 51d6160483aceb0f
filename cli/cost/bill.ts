import { mebibyte } from "../../shared/limits.ts";
import { defaultTuning } from "../../shared/tuning.ts";
import { gibibyte, prices, secondsPerMonth } from "./prices.ts";
import { combine, type Usage } from "./usage.ts";
import { batchesPerSecond, replicas, type Workload } from "./workload.ts";

/** Dollars a month, by item. */
export type Bill = Readonly<Record<string, number>>;

export const totalOf = (bill: Bill): number => Object.values(bill).reduce((total, dollars) => total + dollars, 0);

/** Allowances, since the simulator's functions compute in no time. A whole vCPU costs what 1,769 MiB do. */
const cpu = { gib: 1_769 / 1_024, msPerCall: 1.5, msPerFrontMebibyte: 50, msPerStoreMebibyte: 10 };
/** Lambda's own lines, and the HTTP API's access log. */
const logBytes = { perInvocation: 400, perRequest: 300 };
/** With DynamoDB's 100 bytes for each item. It outlives its window, as the table deletes late. */
const token = { bytes: 230, keptSeconds: (2 * defaultTuning.idempotenceWindowMs) / 1000 };
/** Batches that have been sealed, and segments that have been merged, wait up to twice this long to be collected. */
const garbageSeconds = (2 * defaultTuning.collectAfterMs) / 1000;
const alarms = 9;

/** Our bill for a workload that uses `perSecond`. */
export function billOf(workload: Workload, perSecond: Usage): Bill {
  const used = combine([secondsPerMonth, perSecond]);
  const { table, lambda, cloudWatch } = prices;
  const store = prices[workload.storage];
  const storedBytes =
    (replicas * workload.bytesPerSecond * workload.retentionMs) / 1000 + perSecond.objectBytesWritten * garbageSeconds;
  // Without a key, a function draws a token of its own.
  const tokensPerSecond = workload.idempotencyKeys || workload.windowMs === undefined ? batchesPerSecond(workload) : 0;
  const tableGib = (tokensPerSecond * token.keptSeconds * token.bytes) / gibibyte;
  const requests = workload.functionUrl ? 0 : used.requests;
  const loggedBytes = used.invocations * logBytes.perInvocation + requests * logBytes.perRequest;
  return {
    "S3 requests":
      used.objectWrites * store.write +
      used.objectReads * store.read +
      (used.objectBytesWritten * store.gibWritten + used.objectBytesRead * store.gibRead) / gibibyte,
    "S3 storage": (storedBytes / gibibyte) * store.gibStored,
    DynamoDB:
      used.tableWriteUnits * table.writeUnit +
      used.tableReadUnits * table.readUnit +
      tableGib * (table.gibStored + table.gibBackedUp),
    Lambda:
      used.invocations * lambda.invocation + (used.waitingGibSeconds + computingGibSeconds(used)) * lambda.gibSecond,
    "HTTP API": workload.functionUrl ? 0 : used.frontUnits * prices.frontUnit,
    ...(workload.windowMs !== undefined && { Fargate: prices.process }),
    "CloudWatch logs": (loggedBytes / gibibyte) * cloudWatch.gibLogged,
    "CloudWatch alarms": alarms * cloudWatch.alarm,
    "CloudWatch metric": cloudWatch.metric,
    "Secrets Manager": prices.secret,
    SQS: prices.polledQueue,
  };
}

function computingGibSeconds(used: Usage): number {
  const calls = used.invocations + used.tableCalls + used.objectWrites + used.objectReads - used.processCalls;
  const storeBytes = used.objectBytesWritten + used.objectBytesRead - used.processBytes;
  const movingMs = (used.frontBytes * cpu.msPerFrontMebibyte + storeBytes * cpu.msPerStoreMebibyte) / mebibyte;
  return (cpu.gib * (calls * cpu.msPerCall + movingMs)) / 1000;
}

const shard = { bytesInPerSecond: mebibyte, bytesOutPerSecond: 2 * mebibyte, putUnitBytes: 25 * 1024 };

/** Dollars a month. Kinesis is priced with the day of retention that it includes, however long ours is. */
export function alternativesTo(workload: Workload) {
  const { bytesPerSecond, batchBytes, readers, partitions, retentionMs } = workload;
  const { kinesisOnDemand: onDemand, kinesisProvisioned: provisioned, mskServerless: msk } = prices;
  const gibIn = (bytesPerSecond * secondsPerMonth) / gibibyte;
  const gibStored = (bytesPerSecond * retentionMs) / 1000 / gibibyte;
  const shardsNeeded = bytesPerSecond * Math.max(1 / shard.bytesInPerSecond, readers / shard.bytesOutPerSecond);
  const putUnits = batchesPerSecond(workload) * secondsPerMonth * Math.ceil(batchBytes / shard.putUnitBytes);
  return {
    "Kinesis on demand": onDemand.stream + gibIn * (onDemand.gibIn + readers * onDemand.gibOut),
    "Kinesis provisioned": Math.max(1, Math.ceil(shardsNeeded)) * provisioned.shard + putUnits * provisioned.putUnit,
    "MSK Serverless":
      msk.cluster + partitions * msk.partition + gibIn * (msk.gibIn + readers * msk.gibOut) + gibStored * msk.gibStored,
  };
}
