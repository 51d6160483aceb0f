import { request } from "node:http";
import { afterAll, beforeAll, expect, test } from "vitest";
import { startTestServer } from "../support/server.ts";
import { httpSuite } from "./suite.ts";

const key = "the-admin-key-of-this-test";
let server: Awaited<ReturnType<typeof startTestServer>>;

beforeAll(async () => {
  server = await startTestServer({ adminKey: key });
});
afterAll(() => server.close());

httpSuite(() => ({ url: server.url, key }));

test.each([
  ["declared", { "content-length": 5 * 1024 * 1024 }, 1],
  ["sent in chunks", {}, 4 * 1024 * 1024 + 1],
])("a body %s past the limit is refused before it ends", async (_name, headers, bytes) => {
  const sending = request(`${server.url}/v1/topics/t/raw`, {
    method: "POST",
    headers: { ...headers, authorization: `Bearer ${key}` },
  });
  sending.write(Buffer.alloc(bytes));
  const response = await new Promise((resolve, reject) => sending.on("response", resolve).on("error", reject));
  sending.destroy();
  expect(response.statusCode).toBe(413);
});
