import { afterEach, beforeEach, expect, onTestFinished, test, vi } from "vitest";
import { createDynamoClient, DynamoTable } from "../../shared/aws/dynamodb.ts";
import { createLambdaClient, LambdaFollowers, LambdaTasks } from "../../shared/aws/lambda.ts";
import { createHandlerClient, lambdaHandlers } from "../../shared/aws/push-lambda.ts";
import { createS3Client, S3Objects } from "../../shared/aws/s3.ts";
import { clientConfig, startStub } from "./emulators.ts";

beforeEach(() => vi.useFakeTimers({ toFake: ["Date"] }));
afterEach(() => vi.useRealTimers());

/** After `forget`, a call on an earlier connection is cut off, and the client has had no warning of it. */
async function forgetfulServer(body: string) {
  const [connections, forgotten] = [new Set(), new Set()];
  const seen = { cutOff: 0 };
  const stub = await startStub((_, response) => {
    connections.add(response.socket);
    if (!forgotten.has(response.socket)) return response.end(body);
    seen.cutOff++;
    response.destroy();
  });
  onTestFinished(stub.close);
  const forget = () => {
    for (const socket of connections) forgotten.add(socket);
  };
  return { config: clientConfig(stub.url), connections, seen, forget };
}

test("a handler is never called on a connection that was used before", async () => {
  const { config, connections, forget } = await forgetfulServer("null");
  const handlers = lambdaHandlers(createHandlerClient(config));
  for (const _ of [1, 2, 3]) {
    expect(await handlers.invoke({ target: "fn", event: "{}", timeoutMs: 60_000 })).toEqual({ kind: "handled" });
    forget();
  }
  expect(connections.size).toBe(3);
});

const bytes = new Uint8Array(1);

test.each([
  {
    name: "a follower's call",
    connect: (config) => new LambdaFollowers(createLambdaClient(config), () => "follower"),
    call: (followers) => followers.store({ broker: 1, key: "k", bytes }),
  },
  {
    name: "a task",
    connect: (config) => new LambdaTasks(createLambdaClient(config), "controller"),
    call: (tasks) => tasks.start({ kind: "sweep" }),
  },
  {
    name: "a write to the table",
    connect: (config) => new DynamoTable(createDynamoClient(config), "table"),
    call: (table) => table.put({ pk: "a", sk: "b" }),
  },
  {
    name: "a write to a bucket",
    connect: (config) => new S3Objects(createS3Client(config), { bucket: "bucket", prefix: "" }),
    call: (objects) => objects.put("k", bytes),
  },
])("$name reuses a busy connection, and none from before a freeze", async ({ connect, call }) => {
  const { config, connections, seen, forget } = await forgetfulServer('{"kind":"stored"}');
  const port = connect(config);
  for (const _ of [1, 2, 3]) {
    await call(port);
    await new Promise(setImmediate);
    vi.setSystemTime(Date.now() + 10_000);
  }
  expect(connections.size).toBe(1);

  await Promise.all([call(port), call(port), call(port)]);
  await new Promise(setImmediate);
  forget();
  vi.setSystemTime(Date.now() + 15_000);
  await Promise.all([call(port), call(port), call(port)]);
  expect(seen.cutOff).toBe(0);
});
