import { randomBytes } from "node:crypto";
import { afterAll, beforeEach, expect, test } from "vitest";
import { serveFollowerCall } from "../../shared/aws/follower-wire.ts";
import { createLambdaClient, LambdaFollowers, LambdaTasks } from "../../shared/aws/lambda.ts";
import { limits } from "../../shared/limits.ts";
import { answerWith, clientConfig, startStub } from "./emulators.ts";

const lambdaRequestBytesMax = 6_000_000;
const partition = { topic: "t", topicId: "id", partition: 0 };
const catchUp = { broker: 2, partition, goal: "records", budgetMs: 60_000 };
const throttle = answerWith(429, "{}", { "x-amzn-errortype": "TooManyRequestsException" });

const [invokes, served, faults] = [[], [], []];
beforeEach(() => {
  for (const list of [invokes, served, faults]) list.length = 0;
});

const serve = (reply) => async (request) => {
  served.push(request);
  return reply;
};
const storeFailed = { kind: "storeFailed", failure: "refused", reason: "down" };
const role = { store: serve({ kind: "stored" }), catchUp: serve(storeFailed) };

const stub = await startStub(async (invoke, response) => {
  invokes.push(invoke);
  if (faults.length > 0) await faults.shift()({ response });
  else if (invoke.headers["x-amz-invocation-type"] === "Event") response.writeHead(202).end();
  else response.end(JSON.stringify(await serveFollowerCall(role, JSON.parse(invoke.body))));
});
afterAll(() => stub.close());

const client = createLambdaClient(clientConfig(stub.url));
const followers = new LambdaFollowers(client, (broker) => `follower-${broker}`);

test("the largest batch reaches its broker's function whole, within Lambda's limit", async () => {
  const bytes = new Uint8Array(randomBytes(limits.storedBatchBytesMax + 5)).subarray(5);
  expect(await followers.store({ broker: 3, key: "a/b", bytes })).toEqual({ kind: "stored" });
  expect({ ...served[0], bytes: Buffer.compare(served[0].bytes, bytes) }).toEqual({ broker: 3, key: "a/b", bytes: 0 });
  expect(invokes[0].url).toContain("/functions/follower-3/");
  expect(invokes[0].body.length).toBeLessThan(lambdaRequestBytesMax);
});

test("a failure of the follower's store is a reply, not a rejection", async () => {
  expect(await followers.catchUp(catchUp)).toEqual(storeFailed);
  expect(served).toEqual([catchUp]);
});

test.each([
  ["fails inside a 200", answerWith(200, '{"kind": "caughtUp"}', { "x-amz-function-error": "Unhandled" }), "unknown"],
  ["answers nothing", answerWith(200, "null"), "unknown"],
  ["answers another call", answerWith(200, '{"kind": "stored"}'), "unknown"],
  ["loses its connection", async ({ response }) => response.destroy(), "unknown"],
  ["is throttled", throttle, "throttled"],
  ["does not exist", answerWith(404, "{}", { "x-amzn-errortype": "ResourceNotFoundException" }), "refused"],
])("a follower that %s rejects, and is not called again", async (_, fault, failure) => {
  faults.push(fault);
  await expect(followers.catchUp(catchUp)).rejects.toMatchObject({ name: "StoreError", failure });
  expect(invokes).toHaveLength(1);
});

test("a follower fails a call that it does not know", async () => {
  await expect(serveFollowerCall(role, { call: "later" })).rejects.toThrow('no call named "later"');
});

test("a task is the event of an asynchronous call, resent after throttling", async () => {
  const task = { kind: "visit", partition };
  faults.push(throttle);
  await new LambdaTasks(client, "controller").start(task);
  const sent = invokes.map(({ headers, body }) => [headers["x-amz-invocation-type"], JSON.parse(body)]);
  expect(sent).toEqual(Array(2).fill(["Event", task]));
});
