import { connect } from "node:net";
import { text } from "node:stream/consumers";
import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { startTestServer } from "../support/server.ts";

const records = "/v1/topics/t/partitions/0/records";
let server: Awaited<ReturnType<typeof startTestServer>>;

const post = async (path, body) =>
  (await fetch(server.url + path, { method: "POST", body: JSON.stringify(body) })).json();

function send(method, path, body = "") {
  const { host, hostname, port } = new URL(server.url);
  const socket = connect(Number(port), hostname);
  const headers = `host: ${host}\r\ncontent-type: application/json\r\ncontent-length: ${body.length}`;
  socket.write(`${method} ${path} HTTP/1.1\r\n${headers}\r\n\r\n${body}`);
  return socket;
}

/** Sends a long poll, and closes its connection once it waits. The poll must then end long before its `waitMs`. */
async function abandon(method, path, body?) {
  const watch = vi.spyOn(server.ctx.watcher, "watch");
  const socket = send(method, path, body);
  await vi.waitFor(() => expect(watch).toHaveBeenCalled(), 10_000);
  const close = vi.spyOn(watch.mock.results[0].value, "close");
  socket.destroy();
  await vi.waitFor(() => expect(close).toHaveBeenCalled(), 10_000);
  watch.mockRestore();
}

beforeAll(async () => {
  server = await startTestServer();
  await post("/v1/topics", { name: "t" });
});
afterAll(() => server.close());

test("a fetch stops waiting when its client has gone", () => abandon("GET", `${records}?offset=latest&waitMs=20000`));

test("a group's poll stops waiting when its client has gone", async () => {
  const { memberId } = await post("/v1/groups/g/members", { topics: ["t"], reset: "latest" });
  await abandon("POST", `/v1/groups/g/members/${memberId}/poll`, '{"waitMs":20000}');
});

test("a client that closes only its sending side gets its answers", async () => {
  expect(await text(send("POST", records, '{"records":[{"value":"kept"}]}').end())).toContain('"baseOffset":0');
  expect(await text(send("GET", `${records}?waitMs=20000`).end())).toContain('"value":"kept"');
});
