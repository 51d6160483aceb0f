import { Duration } from "aws-cdk-lib";
import { Alarm, ComparisonOperator, type IMetric, Metric, TreatMissingData } from "aws-cdk-lib/aws-cloudwatch";
import { SnsAction } from "aws-cdk-lib/aws-cloudwatch-actions";
import type { FargateService } from "aws-cdk-lib/aws-ecs";
import { Construct } from "constructs";
import { metricNamespace } from "../shared/lambda/settings.ts";
import type { GatewayMetric, MetricName } from "../shared/ports/services.ts";
import type { Options } from "./options.ts";
import { type Queues, visibilitySeconds } from "./queues.ts";

export type TroubleMetric = Exclude<
  MetricName,
  "SweepsCompleted" | "OldestTransactionSeconds" | "OverduePacks" | GatewayMetric
>;

/** Sweeps drift within their minute, so a shorter period would have gaps while the trouble lasts. */
const periodMinutes = 2;

/** A request that fails once, and is written at its next delivery, stays below this. */
const queueAgeSecondsMax = 2 * visibilitySeconds;

/** These are reported only while they are above zero. */
export const troubles: Record<TroubleMetric, Readonly<{ forMinutes: number; meaning: string }>> = {
  OfflinePartitions: { forMinutes: 2, meaning: "A partition has no leader, and takes no records." },
  UnderMinIsrPartitions: { forMinutes: 4, meaning: "A partition has too few in-sync replicas, and refuses acks=all." },
  UnderReplicatedPartitions: { forMinutes: 10, meaning: "A replica stays out of sync." },
  UnreadableReplicas: { forMinutes: 2, meaning: "Stored data is damaged, and has not been repaired." },
  StuckPushDeliveries: { forMinutes: 10, meaning: "Push delivery to a consumer makes no progress." },
  CollectionFrozen: { forMinutes: 2, meaning: "The table is older than the buckets, so the log is frozen." },
};

export function logMetric(logName: string, metricName: MetricName): Metric {
  return new Metric({
    namespace: metricNamespace,
    metricName,
    dimensionsMap: { service: logName },
    statistic: metricName === "SweepsCompleted" ? "Sum" : "Maximum",
    period: Duration.minutes(periodMinutes),
  });
}

function alarmMaker(parent: Construct, options: Options) {
  const scope = new Construct(parent, "Alarms");
  return function alarm(
    name: string,
    metric: IMetric,
    fires: "whenSeen" | "whenMissing",
    forMinutes: number,
    meaning: string,
    threshold = 1,
  ) {
    const created = new Alarm(scope, name, {
      alarmDescription: `${meaning} Runbook: "${name}" in cairnlog's docs/operations.md.`,
      metric,
      threshold,
      evaluationPeriods: forMinutes / periodMinutes,
      ...(fires === "whenSeen"
        ? { treatMissingData: TreatMissingData.NOT_BREACHING }
        : { treatMissingData: TreatMissingData.BREACHING, comparisonOperator: ComparisonOperator.LESS_THAN_THRESHOLD }),
    });
    if (options.alarmTopic) {
      created.addAlarmAction(new SnsAction(options.alarmTopic));
      created.addOkAction(new SnsAction(options.alarmTopic));
    }
    return created;
  };
}

export function createAlarms(parent: Construct, logName: string, queues: Queues, options: Options): Alarm[] {
  const alarm = alarmMaker(parent, options);
  const period = Duration.minutes(periodMinutes);
  const waiting = queues.deadLetters.metricApproximateNumberOfMessagesVisible({ period });
  const age = queues.requests.metricApproximateAgeOfOldestMessage({ period });
  return [
    ...Object.entries(troubles).map(([name, { forMinutes, meaning }]) =>
      alarm(name, logMetric(logName, name as TroubleMetric), "whenSeen", forMinutes, meaning),
    ),
    alarm("DeadLetters", waiting, "whenSeen", 2, "An acks=0 request was accepted, but could not be written."),
    alarm("QueueBacklog", age, "whenSeen", 4, "acks=0 requests wait too long to be written.", queueAgeSecondsMax),
    alarm("SweepStopped", logMetric(logName, "SweepsCompleted"), "whenMissing", 10, "No sweep has finished."),
  ];
}

/** The gateway runs on one thread, so a larger task is full at one vCPU. */
const busyCpuUnits = 0.8 * 1_024;

export function createGatewayAlarms(
  parent: Construct,
  logName: string,
  { service, cpu: cpuUnits }: Readonly<{ service: FargateService; cpu: number }>,
  options: Options,
) {
  const alarm = alarmMaker(parent, options);
  const reports = logMetric(logName, "GatewayConnections").with({ statistic: "SampleCount" });
  const cpu = service.metricCpuUtilization({ period: Duration.minutes(periodMinutes), statistic: "Maximum" });
  const busyPercent = Math.min(80, (100 * busyCpuUnits) / cpuUnits);
  return [
    alarm("GatewayStopped", reports, "whenMissing", 4, "No gateway task is running."),
    alarm("GatewayBusy", cpu, "whenSeen", 10, "A gateway task is short of CPU.", busyPercent),
  ];
}
