import { beforeAll } from "vitest";
import { groupSuite } from "../http/groups.ts";
import { httpSuite } from "../http/suite.ts";
import { cleanLogsTest, deployedStack } from "./deployment.ts";

const stack = deployedStack();

beforeAll(() => stack.limitFollowers());

httpSuite(() => stack.api.target);
groupSuite(() => stack.api.target);

cleanLogsTest(stack);
