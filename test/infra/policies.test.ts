import { beforeAll, describe, expect, test, vi } from "vitest";
import { vpcIn } from "../templates/layouts.ts";
import { RecordedStack } from "./recorder.ts";
import { deployedFunction, newHandler, synthesize } from "./synth.ts";
import { exerciseEveryRole } from "./workload.ts";

// Slow, and done by test:templates.
vi.stubEnv("CDK_VALIDATION", "false");

const template = synthesize({}, (log, stack) => {
  log.addConsumer(newHandler(stack), { topics: ["orders"], group: "billing" });
  log.addGateway({ vpc: vpcIn(stack) });
});
const tuning = { spillAtEntries: 3, tailEntriesMax: 5 };
const [stack, throughGateway] = [new RecordedStack(template, tuning), new RecordedStack(template, tuning)];
beforeAll(async () => {
  await exerciseEveryRole(stack, "Api");
  await exerciseEveryRole(throughGateway, "Gateway");
  stack.calls.set("Gateway", throughGateway.calls.get("Gateway"));
});

const covers = (pattern: string, arn: string) =>
  pattern.endsWith("*") ? arn.startsWith(pattern.slice(0, -1)) : pattern === arn;
/** The others are made by Lambda itself or by an entry, outside the ports. test:stack runs those with IAM enforced. */
const isThroughPorts = (action: string) => /^(s3:|sqs:Send|dynamodb:(\w+Item|Query))/.test(action);

describe.each(["Api", "Worker", "Follower2", "Controller", "Push", "Deploy", "Gateway"])("the %s role", (name) => {
  const { statements } = deployedFunction(template, name);
  const granted = statements.flatMap(({ actions, resources }) =>
    actions.flatMap((action) => resources.map((resource) => ({ action, resource }))),
  );
  const made = () => [...stack.calls.get(name)].map((call) => call.split(" "));

  test("is allowed every call that it makes", () => {
    const refused = made().filter(
      ([action, arn]) => !granted.some((one) => one.action === action && covers(one.resource, arn)),
    );
    expect(refused).toEqual([]);
  });

  test("uses every right that it has to data", () => {
    // Brokers are alike, so a call to any of them counts.
    const alike = (arn: string) => arn.replace(/brokers\/\d/, "brokers/n");
    const unused = granted.filter(
      ({ action, resource }) =>
        isThroughPorts(action) &&
        !resource.includes("GatewayCodeBucket") &&
        !made().some(([used, arn]) => used === action && covers(alike(resource), alike(arn))),
    );
    expect(unused).toEqual([]);
  });

  test("has no wildcard action, and names its resources", () => {
    expect(granted.filter(({ action }) => action.includes("*"))).toEqual([]);
    const unbounded = granted.filter(({ resource }) => resource === "*").map(({ action }) => action);
    expect(unbounded).toEqual(["Controller", "Push"].includes(name) ? ["dynamodb:ListStreams"] : []);
  });
});

test("the workload writes, reads and collects packs", () => {
  const actions = (name: string) =>
    new Set([...stack.calls.get(name)].filter((call) => call.includes("/packs/")).map((call) => call.split(" ")[0]));
  for (const name of ["Api", "Worker", "Gateway"]) expect(actions(name), name).toContain("s3:PutObject");
  // A broker that leads one of a pack's partitions gets it from the leader, and leaders are placed at random.
  expect([1, 2, 3].flatMap((id) => [...actions(`Follower${id}`)])).toContain("s3:PutObject");
  for (const name of ["Api", "Push", "Controller"]) expect(actions(name), name).toContain("s3:GetObject");
  expect(actions("Controller")).toContain("s3:DeleteObject");
});

test("a follower writes only under its own prefix, and only the controller deletes objects", () => {
  const resources = (name: string, action: string) =>
    deployedFunction(template, name).statements.flatMap((one) => (one.actions.includes(action) ? one.resources : []));
  expect(resources("Follower2", "s3:PutObject")).toEqual([expect.stringMatching(/>\/brokers\/2\/\*$/)]);
  const deleters = [...stack.calls.keys()].filter((name) => resources(name, "s3:DeleteObject").length > 0);
  expect(deleters).toEqual(["Controller"]);
});
