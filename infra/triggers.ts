import { Duration } from "aws-cdk-lib";
import type { ITable } from "aws-cdk-lib/aws-dynamodb";
import { Rule, RuleTargetInput, Schedule } from "aws-cdk-lib/aws-events";
import { LambdaFunction } from "aws-cdk-lib/aws-events-targets";
import { FilterCriteria, type FunctionOptions, RecursiveLoop, StartingPosition } from "aws-cdk-lib/aws-lambda";
import { defaultTuning } from "../shared/tuning.ts";
import { allow, allowInvokeLater } from "./access.ts";
import type { RoleFunction } from "./role-function.ts";

// The next sweep makes up for a lost task, and old ones would only crowd an account that has little concurrency.
const eventAgeMax = Duration.minutes(2);

/** For a function given to `runInBackground`. Its chains of tasks end when their work does, however long that is. */
export const backgroundOptions: FunctionOptions = {
  retryAttempts: 0,
  maxEventAge: eventAgeMax,
  recursiveLoop: RecursiveLoop.ALLOW,
};

/** The items whose changes a function reads, and how long a failing change may hold up those behind it. */
export type Changes = Readonly<{ sortKeys: readonly string[]; retryFor: Duration }>;

/** Wakes a function by the table's changes, by a sweep every minute, and by itself. */
export function runInBackground(target: RoleFunction, table: ITable, { sortKeys, retryFor }: Changes): void {
  const streamArn = table.tableStreamArn as string;
  allow(target.role, ["dynamodb:DescribeStream", "dynamodb:GetRecords", "dynamodb:GetShardIterator"], [streamArn]);
  // This action takes no resource.
  allow(target.role, ["dynamodb:ListStreams"], ["*"]);
  target.function.addEventSourceMapping("Stream", {
    eventSourceArn: streamArn,
    startingPosition: StartingPosition.TRIM_HORIZON,
    maxRecordAge: retryFor,
    bisectBatchOnError: true,
    parallelizationFactor: 2,
    filters: [FilterCriteria.filter({ eventName: ["INSERT", "MODIFY"], dynamodb: { Keys: { sk: { S: sortKeys } } } })],
  });

  const event = RuleTargetInput.fromObject({ kind: "sweep" });
  new Rule(target, "Sweep", {
    schedule: Schedule.rate(Duration.minutes(defaultTuning.sweepEveryMs / 60_000)),
    targets: [new LambdaFunction(target.function, { event, maxEventAge: eventAgeMax })],
  });

  allowInvokeLater(target, "Tasks", target.role, target.function);
}
