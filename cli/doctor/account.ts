// What only AWS can tell about a deployed log.
import { CloudFormationClient, paginateListStackResources } from "@aws-sdk/client-cloudformation";
import { CloudWatchClient, DescribeAlarmsCommand, type MetricAlarm } from "@aws-sdk/client-cloudwatch";
import { GetAccountSettingsCommand, LambdaClient } from "@aws-sdk/client-lambda";
import type { StackFlags } from "../stack.ts";
import { messageOf } from "../user-error.ts";
import { judgeAlarms } from "./alarms.ts";
import type { Finding } from "./finding.ts";

/** A produce takes three, so fewer than this would throttle about thirty producers. */
const concurrencyMin = 100;
const alarmsPerCallMax = 100;
const callMsMax = 20_000;

const deadline = () => ({ abortSignal: AbortSignal.timeout(callMsMax) });

export async function* examineAccount(flags: StackFlags): AsyncGenerator<Finding> {
  yield await read("Lambda concurrency", "lambda:GetAccountSettings", () => concurrency(flags));
  yield await read("alarms", "cloudformation:ListStackResources and cloudwatch:DescribeAlarms", () => alarms(flags));
}

/** A right that the caller lacks says nothing about the log. */
async function read(check: string, rights: string, work: () => Promise<Omit<Finding, "check">>): Promise<Finding> {
  try {
    return { check, ...(await work()) };
  } catch (error) {
    return { check, status: "warning", detail: `cannot be read: ${messageOf(error)}`, advice: `This needs ${rights}.` };
  }
}

async function concurrency({ region, profile }: StackFlags): Promise<Omit<Finding, "check">> {
  const client = new LambdaClient({ region, profile });
  const { AccountLimit } = await client
    .send(new GetAccountSettingsCommand(), deadline())
    .finally(() => client.destroy());
  const free = AccountLimit?.UnreservedConcurrentExecutions ?? 0;
  const detail = `${free} unreserved, of the account's ${AccountLimit?.ConcurrentExecutions}`;
  if (free >= concurrencyMin) return { status: "ok", detail };
  const advice =
    'A produce takes three, and each waiting fetch one. Ask Service Quotas for more "Concurrent executions". ' +
    "Until then, deploy with directReplication.";
  return { status: "warning", detail, advice };
}

async function alarms({ stack, region, profile }: StackFlags): Promise<Omit<Finding, "check">> {
  const [stacks, watch] = [new CloudFormationClient({ region, profile }), new CloudWatchClient({ region, profile })];
  const names: string[] = [];
  const found: MetricAlarm[] = [];
  try {
    for await (const page of paginateListStackResources({ client: stacks }, { StackName: stack }, deadline())) {
      for (const { ResourceType, PhysicalResourceId } of page.StackResourceSummaries ?? [])
        if (ResourceType === "AWS::CloudWatch::Alarm" && PhysicalResourceId) names.push(PhysicalResourceId);
    }
    for (let at = 0; at < names.length; at += alarmsPerCallMax) {
      const input = { AlarmNames: names.slice(at, at + alarmsPerCallMax), MaxRecords: alarmsPerCallMax };
      found.push(...((await watch.send(new DescribeAlarmsCommand(input), deadline())).MetricAlarms ?? []));
    }
  } finally {
    for (const client of [stacks, watch]) client.destroy();
  }
  return judgeAlarms(found, Date.now());
}
