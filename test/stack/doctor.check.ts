import { CloudWatch } from "@aws-sdk/client-cloudwatch";
import { expect, test } from "vitest";
import { runCli } from "../cli/run.ts";
import { deployedStack } from "./deployment.ts";
import { endpoint, lambda } from "./emulator.ts";
import { credentials, region } from "./environment.ts";

const stack = deployedStack();
const cloudWatch = new CloudWatch({ endpoint, region, credentials });
const setAlarm = (name: string, StateValue) =>
  cloudWatch.setAlarmState({ AlarmName: stack.resource(`LogAlarms${name}`), StateValue, StateReason: "a test" });

async function doctor(timeout: number) {
  const { code, out, err, json } = await runCli(`doctor --json --timeout ${timeout} --stack ${stack.name}`);
  expect(out, err).not.toBe("");
  expect(await stack.api.list("/v1/topics", "topics")).toEqual([]);
  return { code, findings: json(), troubles: json().filter(({ status }) => status !== "ok") };
}

test("a healthy stack passes, and is told that its alarms reach nobody", async () => {
  await stack.sweep();
  await setAlarm("SweepStopped", "OK");
  const { code, findings, troubles } = await doctor(120);
  expect(troubles).toMatchObject([{ check: "alarms", status: "warning", detail: "9 alarms, none firing" }]);
  expect(findings).toContainEqual(expect.objectContaining({ check: "Lambda concurrency", status: "ok" }));
  expect(code).toBe(0);
});

test("a worker whose trigger is off, and a firing alarm, are each named", async () => {
  const { EventSourceMappings } = await lambda.listEventSourceMappings({
    FunctionName: stack.resource("LogWorkerFunction"),
  });
  await lambda.updateEventSourceMapping({ UUID: EventSourceMappings[0].UUID, Enabled: false });
  await setAlarm("QueueBacklog", "ALARM");
  const { code, troubles } = await doctor(30);
  expect(troubles).toMatchObject([
    { check: "produce, acks=0", advice: expect.stringContaining("SQS trigger") },
    { check: "alarms", status: "failed", advice: expect.stringContaining('Runbook: "QueueBacklog"') },
  ]);
  expect(code).toBe(1);
});
