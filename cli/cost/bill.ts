import { mebibyte } from "../../shared/limits.ts";
import { defaultTuning } from "../../shared/tuning.ts";
import { gibibyte, prices, secondsPerMonth } from "./prices.ts";
import { vcpusEach } from "./tasks.ts";
import { combine, type Usage } from "./usage.ts";
import { batchesPerSecond, claimOf, replicas, type Workload } from "./workload.ts";

/** Dollars a month, by item. */
export type Bill = Readonly<Record<string, number>>;

export const totalOf = (bill: Bill): number => Object.values(bill).reduce((total, dollars) => total + dollars, 0);

/** Allowances, since the simulator's functions compute in no time. A whole vCPU costs what 1,769 MiB do. */
const cpu = { gib: 1_769 / 1_024, msPerCall: 1.5, msPerFrontMebibyte: 50, msPerStoreMebibyte: 10 };
/** Lambda's own lines, and the HTTP API's access log. */
const logBytes = { perInvocation: 400, perRequest: 300 };
/** With DynamoDB's 100 bytes for each item. */
const itemBytes = { token: 230, transaction: 550 };
/** They outlive their window, as the table deletes late. */
const itemKeptSeconds = (2 * defaultTuning.idempotenceWindowMs) / 1000;
/** Batches that have been sealed, and segments that have been merged, wait up to twice this long to be collected. */
const garbageSeconds = (2 * defaultTuning.collectAfterMs) / 1000;
const fixed = { log: { alarms: 9, metrics: 1 }, withGateway: { alarms: 11, metrics: 3 } };

/** Our bill for a workload that uses `perSecond`. */
export function billOf(workload: Workload, perSecond: Usage): Bill {
  const used = combine([secondsPerMonth, perSecond]);
  const { table, lambda, cloudWatch } = prices;
  const store = prices[workload.storage];
  const storedBytes =
    (replicas * workload.bytesPerSecond * workload.retentionMs) / 1000 + perSecond.objectBytesWritten * garbageSeconds;
  const batches = batchesPerSecond(workload);
  const tokens = claimOf(workload) === "token" ? batches : 0;
  const transactions = workload.transactions ? batches / workload.partitionsPerRequest : 0;
  const hasGateway = workload.windowMs !== undefined;
  const tableGib = ((tokens * itemBytes.token + transactions * itemBytes.transaction) * itemKeptSeconds) / gibibyte;
  const { alarms, metrics } = hasGateway ? fixed.withGateway : fixed.log;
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
    ...(hasGateway && { Fargate: workload.tasks * vcpusEach(workload) * prices.fargateVcpu }),
    "CloudWatch logs": (loggedBytes / gibibyte) * cloudWatch.gibLogged,
    "CloudWatch alarms": alarms * cloudWatch.alarm,
    "CloudWatch metric": metrics * cloudWatch.metric,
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
