import { beforeAll, expect, test } from "vitest";
import { produceTextFile, raceProducers, verifyTextFile } from "../http/scenarios.ts";
import { cleanLogsTest, deployedStack } from "./deployment.ts";

const stack = deployedStack();

beforeAll(() => stack.limitFollowers());

test("10,000 lines of a real file come back at their offsets from each of three replicas", async () => {
  const receipts = await produceTextFile(stack.api.target);
  expect(await verifyTextFile(stack.api.target, receipts)).toBe(30_000);
});

test("32 producers on one partition get distinct, gapless offsets", async () => {
  await stack.warmUp(32);
  expect(await raceProducers(stack.api.target)).toBe(315);
});

cleanLogsTest(stack);
