import type { MetricAlarm } from "@aws-sdk/client-cloudwatch";
import { counted } from "../text.ts";
import type { Finding } from "./finding.ts";

/** An alarm is made early in a deploy, and what it watches starts at the end. */
const newForMs = 20 * 60_000;

/** Judges the log's own alarms, among all those of its stack. */
export function judgeAlarms(alarms: readonly MetricAlarm[], now: number): Omit<Finding, "check"> {
  const own = alarms.filter(({ AlarmDescription }) => AlarmDescription?.includes("cairnlog's docs"));
  if (own.length === 0) {
    const advice = "Nobody would be told of a failure. Turn the construct's alarms on, and set its alarmTopic.";
    return { status: "warning", detail: "there are none", advice };
  }
  const firing = own.filter(({ StateValue }) => StateValue === "ALARM");
  if (firing.length > 0) {
    const detail = `${counted(firing.length, "alarm")} firing`;
    const advice = firing.map(({ AlarmDescription }) => AlarmDescription).join(" ");
    if (!firing.every((alarm) => awaitsFirstReport(alarm, now))) return { status: "failed", detail, advice };
    return {
      status: "warning",
      detail,
      advice: `${advice} That is usual just after a first deploy, so look again soon.`,
    };
  }
  const detail = `${counted(own.length, "alarm")}, none firing`;
  if (own.some(({ AlarmActions }) => AlarmActions?.length)) return { status: "ok", detail };
  return { status: "warning", detail, advice: "Nobody would be told of a failure. Set the construct's alarmTopic." };
}

/** An alarm on silence fires from when it is made until the first report. */
function awaitsFirstReport({ TreatMissingData, AlarmConfigurationUpdatedTimestamp: madeAt }: MetricAlarm, now: number) {
  return TreatMissingData === "breaching" && madeAt !== undefined && now - madeAt.getTime() < newForMs;
}
