import { beforeAll, beforeEach, expect, test } from "vitest";
import { groupSuite } from "../http/groups.ts";
import { produceTextFile, verifyTextFile } from "../http/scenarios.ts";
import { httpSuite } from "../http/suite.ts";
import { cleanLogsTest, deployedStack } from "./deployment.ts";
import { lambda } from "./emulator.ts";

const stack = deployedStack();

// Each running function is a process on this machine. This bounds them, and makes a busy leader meet throttled followers.
beforeAll(async () => {
  for (const id of [1, 2, 3]) {
    const FunctionName = stack.resource(`LogFollower${id}Function`);
    await lambda.putFunctionConcurrency({ FunctionName, ReservedConcurrentExecutions: 3 });
  }
});

beforeEach(async ({ task }) => {
  if (task.name.startsWith("32 producers")) await stack.warmUp(32);
});

httpSuite(() => stack.api.target);
groupSuite(() => stack.api.target);

test("10,000 lines of a real file come back at their offsets from each of three replicas", async () => {
  const receipts = await produceTextFile(stack.api.target);
  expect(await verifyTextFile(stack.api.target, receipts)).toBe(30_000);
});

cleanLogsTest(stack);
