import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { loadHandler } from "../../local/push-handler.ts";
import { createLambdaClient } from "../../shared/aws/lambda.ts";
import { lambdaHandlers, lambdaPushTasks } from "../../shared/aws/push-lambda.ts";
import { systemClock } from "../../shared/clock.ts";
import { Api, eventually, range } from "../http/api.ts";
import { removeFolder, scratchFolder } from "../support/scratch.ts";
import { startChildServer } from "../support/server.ts";

/** A stand-in for Lambda that gives every call this answer. */
async function lambdaAnswering(status: number, headers = {}, body = "") {
  const requests = [];
  const server = createServer(async (request, response) => {
    requests.push({ url: request.url, type: request.headers["x-amz-invocation-type"], body: await text(request) });
    response.writeHead(status, headers).end(body);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const client = createLambdaClient({ endpoint: `http://127.0.0.1:${server.address().port}` });
  onTestFinished(() => {
    client.destroy();
    server.close();
  });
  return { client, requests };
}

const call = { target: "fn", event: "{}", timeoutMs: 60_000 };
const unhandled = { "x-amz-function-error": "Unhandled" };

test.each([
  [200, {}, "null", { kind: "handled" }],
  [200, unhandled, '{"errorType":"TypeError","errorMessage":"no"}', { kind: "failed", error: "TypeError: no" }],
  [200, unhandled, "Segmentation fault", { kind: "failed", error: "Segmentation fault" }],
  [200, unhandled, "", { kind: "failed", error: "Unhandled" }],
  [429, { "x-amzn-errortype": "TooManyRequestsException" }, "{}", { failure: "throttled" }],
  [403, { "x-amzn-errortype": "AccessDeniedException" }, "{}", { failure: "refused" }],
  [500, { "x-amzn-errortype": "ServiceException" }, "{}", { failure: "unknown" }],
])("Lambda's answer %i %j %s to one call means %j", async (status, headers, body, expected) => {
  const { client, requests } = await lambdaAnswering(status, headers, body);
  const outcome = lambdaHandlers(client).invoke(call);
  expect(await outcome.catch((error) => error)).toMatchObject(expected);
  expect(requests).toMatchObject([{ url: expect.stringContaining("/functions/fn/"), body: "{}" }]);
});

test("a task is an asynchronous call", async () => {
  const { client, requests } = await lambdaAnswering(202);
  await lambdaPushTasks(client, "push").start({ kind: "sweep" });
  expect(requests).toMatchObject([{ type: "Event", body: '{"kind":"sweep"}' }]);
});

function moduleFile(name: string, source: string) {
  const folder = scratchFolder();
  onTestFinished(() => removeFolder(folder));
  writeFileSync(join(folder, name), source);
  return join(folder, name);
}

test("a module with no handler is refused by name", async () => {
  const module = moduleFile("other.mjs", "export const other = () => {};");
  await expect(loadHandler(module, systemClock)).rejects.toThrow(/other.mjs exports no function named handler/);
  await expect(loadHandler(`${module}x`, systemClock)).rejects.toThrow(/there is no file/);
});

test("--consumer delivers in order, dead-letters poison, and goes on after a crash", async () => {
  const module = moduleFile(
    "handler.cjs",
    `exports.handler = async ({ records }) => {
      const values = Object.values(records).flat().map(({ value }) => atob(value));
      if (values.includes("50")) throw new Error("poison");
      require("node:fs").appendFileSync(__filename + ".log", values.join("\\n") + "\\n");
    };`,
  );
  const flags = "--topics t --group g --batch-size 20 --retry-attempts 0 --dead-letter-topic dead".split(" ");
  const server = await startChildServer({ args: ["--consumer", module, ...flags] });
  onTestFinished(() => server.close());
  const api = new Api(() => ({ url: server.url }));
  const [dead, { P }] = [await api.createTopic({ name: "dead" }), await api.createTopic({ name: "t" })];
  const reaches = (offset: number) =>
    eventually(async () => expect((await api.get("/v1/groups/g")).offsets).toMatchObject([{ offset, lag: 0 }]));

  await api.append(P, range(100));
  await reaches(100);
  await server.restart();
  await api.append(P, range(10, 100));
  await reaches(110);
  expect(readFileSync(`${module}.log`, "utf8").trim().split("\n").map(Number)).toEqual(range(110).toSpliced(50, 1));
  expect(await api.values(dead.P)).toEqual([50]);
});
