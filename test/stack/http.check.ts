import { expect, test } from "vitest";
import { groupSuite } from "../http/groups.ts";
import { produceTextFile, verifyTextFile } from "../http/scenarios.ts";
import { httpSuite } from "../http/suite.ts";
import { cleanLogsTest, deployedStack } from "./deployment.ts";

const stack = deployedStack();

httpSuite(() => stack.api.target);
groupSuite(() => stack.api.target);

test("10,000 lines of a real file come back at their offsets from each of three replicas", async () => {
  const receipts = await produceTextFile(stack.api.target);
  expect(await verifyTextFile(stack.api.target, receipts)).toBe(30_000);
});

cleanLogsTest(stack);
