import { afterAll, beforeAll } from "vitest";
import { groupSuite } from "../http/groups.ts";
import { startTestServer } from "../support/server.ts";

const key = "the-admin-key-of-this-test";
let server: Awaited<ReturnType<typeof startTestServer>>;

beforeAll(async () => {
  server = await startTestServer({ adminKey: key });
});
afterAll(() => server.close());

groupSuite(() => ({ url: server.url, key }));
