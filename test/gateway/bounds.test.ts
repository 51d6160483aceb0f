import { setTimeout as sleep } from "node:timers/promises";
import { expect, test, vi } from "vitest";
import { defaultLimits } from "../../gateway/limits.ts";
import { looksLikeKafka } from "../../gateway/sniff.ts";
import { ApiVersions, Fetch, Heartbeat, Metadata, Produce } from "../../shared/kafka/wire/apis.ts";
import { encodeRequest } from "../../shared/kafka/wire/frames.ts";
import { WorkBudget } from "../../shared/work-budget.ts";
import { bareGateway, gate, handler, manualClock } from "./bare-gateway.ts";

const heartbeat = handler(Heartbeat, async () => ({}));
const metadata = handler(Metadata, async () => ({}));
const hex = (text: string) => Buffer.from(text.replaceAll(" ", ""), "hex");
const eventually = (check) => vi.waitFor(check, { timeout: 30_000, interval: 5 });
const mebibyte = 1024 * 1024;

test.each([
  ["too large", hex("7fffffff"), "claims to have 2147483647 bytes"],
  ["of negative size", hex("ffffffff"), "claims to have -1 bytes"],
  ["empty", hex("00000000"), "claims to have 0 bytes"],
  ["with an absurd array", hex("0000000e 0003 0001 00000001 ffff 7fffffff"), "Cannot read topics at byte 14"],
  ["with an absurd client id", hex("0000000a 0003 0001 00000001 7fff"), "Cannot read clientId"],
  ["of an unknown API", hex("0000000a 0400 0000 00000001 ffff"), "API key 1024 is not supported"],
  ["in HTTP", Buffer.from("GET / HTTP/1.1\r\n\r\n"), "an HTTP client connected to the Kafka port"],
])("a request that is %s closes its connection with one log line", async (_title, bytes, line) => {
  const { open, logged, budget } = await bareGateway([metadata]);
  const client = await open();
  client.write(bytes);
  expect(await client.closed).toBe(0);
  expect(logged).toEqual([expect.stringContaining(line)]);
  expect(budget.heldBytes).toBe(0);
  await (await open()).send(Metadata, {});
});

test.each([
  ["0000", "cut short within its size"],
  ["00000064 0003", "cut short at 2 of 100 bytes"],
])("a request that is cut short is logged: %s", async (bytes, line) => {
  const { open, logged, budget } = await bareGateway();
  const client = await open();
  client.socket.end(hex(bytes));
  await client.closed;
  expect(logged).toEqual([expect.stringContaining(line)]);
  expect(budget.heldBytes).toBe(0);
});

test("a request that never finishes gives its memory back", async () => {
  const { open, logged, budget } = await bareGateway([], { limits: { transferMsMax: 20 } });
  const client = await open();
  client.write(hex("00100000 0000"));
  await client.closed;
  expect(logged).toEqual([expect.stringContaining("1048576 bytes did not arrive within 20 ms")]);
  expect(budget.heldBytes).toBe(0);
});

test("a TLS client on a plain port is named", async () => {
  const { open, logged } = await bareGateway();
  await expect(open({ tls: {} })).rejects.toThrow();
  expect(logged).toEqual([expect.stringContaining("a TLS client connected to a Kafka port without TLS")]);
});

test("a Kafka request is told from HTTP and TLS", () => {
  const request = Buffer.concat(encodeRequest(ApiVersions, { version: 4, correlationId: 0, clientId: "kcat" }, {}));
  expect(looksLikeKafka(request)).toBe(true);
  const others = [Buffer.from("GET / HTTP/1.1"), hex("1603010200010001fc"), Buffer.alloc(20), request.subarray(0, 5)];
  expect(others.filter(looksLikeKafka)).toEqual([]);
});

test("connections are bounded over all ports", async () => {
  const { open, logged } = await bareGateway([heartbeat], { nodeIds: [1, 2], limits: { connectionsMax: 1 } });
  const first = await open();
  await first.send(Heartbeat, {});
  await (await open({}, 2)).closed;
  expect(logged).toEqual(["Refused a Kafka connection: the limit of 1 is reached"]);
  first.close();
  await eventually(async () => (await open()).send(Heartbeat, {}));
});

test("an idle connection is closed, but not one that waits for an answer", async () => {
  const clock = manualClock();
  const [entered, finish] = [gate(), gate()];
  const slow = handler(Metadata, async () => {
    entered.open();
    await finish.opened;
    return {};
  });
  const { open, gateway } = await bareGateway([heartbeat, slow], { clock });
  const [idle, waiting] = [await open(), await open()];
  await idle.send(ApiVersions, {});
  const answer = waiting.send(Metadata, {});
  await entered.opened;
  await sleep(1);
  clock.advance(defaultLimits.idleMs);
  await idle.closed;
  finish.open();
  await answer;
  await waiting.send(Heartbeat, {});
  await Promise.all([waiting.closed, gateway.close()]);
  expect(clock.pending).toBe(0);
});

test("a large request waits for memory, while heartbeats pass", async () => {
  const budget = new WorkBudget(mebibyte);
  const others = budget.lease();
  others.add(mebibyte);
  const sizes = [];
  const produce = handler(Produce, async ({ topicData }) => {
    sizes.push(topicData[0].partitionData[0].records.length);
    return {};
  });
  const { open } = await bareGateway([heartbeat, produce], { budget });
  const producer = await open();
  const records = new Uint8Array(24 * mebibyte);
  const answer = producer.send(Produce, { topicData: [{ partitionData: [{ records }] }] });
  await (await open()).send(Heartbeat, {});
  await sleep(100);
  expect(sizes).toEqual([]);
  // More than the kernel buffers, so the rest is still with the client.
  expect(producer.socket.writableLength).toBeGreaterThan(0);
  others.release();
  await answer;
  expect(sizes).toEqual([records.length]);
});

test("a small request that decodes into many objects is counted as large", async () => {
  const held = [];
  const counting = handler(Metadata, async () => ({ controllerId: held.push(budget.heldBytes) }));
  const { open, budget } = await bareGateway([counting]);
  await (await open()).send(Metadata, { topics: Array(10_000).fill({ name: "" }) }, 1);
  expect(held[0]).toBeGreaterThan(10_000 * 100);
});

test("a client that never reads stops being served, and is then closed", async () => {
  const clock = manualClock();
  let served = 0;
  const records = new Uint8Array(8 * mebibyte);
  const fetch = handler(Fetch, async () => ({ sessionId: ++served, responses: [{ partitions: [{ records }] }] }));
  const { open, logged, budget } = await bareGateway([fetch], { clock });
  const client = await open();
  for (let n = 0; n < 200; n++) client.sendOnly(Fetch, {});
  await eventually(() => expect(budget.heldBytes).toBeGreaterThan(records.length));
  await sleep(100);
  expect(served).toBeLessThan(10);
  expect(budget.heldBytes).toBeLessThan(2 * records.length);
  clock.advance(defaultLimits.transferMsMax);
  expect(logged).toEqual([expect.stringContaining("did not read an answer")]);
  await eventually(() => expect(budget.heldBytes).toBe(0));
});
