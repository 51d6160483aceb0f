import { expect, test } from "vitest";
import { judgeAlarms } from "../../cli/doctor/alarms.ts";

const now = Date.UTC(2026, 0, 1);
const firing = (TreatMissingData: string, ageMinutes: number) => ({
  AlarmDescription: "Runbook: in cairnlog's docs/operations.md.",
  StateValue: "ALARM",
  TreatMissingData,
  AlarmConfigurationUpdatedTimestamp: new Date(now - ageMinutes * 60_000),
});

test.each([
  ["a new alarm on silence", [firing("breaching", 5)], "warning"],
  ["an old alarm on silence", [firing("breaching", 60)], "failed"],
  ["a new alarm on trouble", [firing("breaching", 5), firing("notBreaching", 5)], "failed"],
  ["only an alarm of the stack's owner", [{ ...firing("notBreaching", 60), AlarmDescription: "Ours" }], "warning"],
])("with %s firing, the doctor's verdict is right", (_name, alarms, status) => {
  expect(judgeAlarms(alarms, now).status).toBe(status);
});
