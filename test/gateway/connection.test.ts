import { once } from "node:events";
import { createServer } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test, vi } from "vitest";
import { CloseConnection, noResponse, perConnection } from "../../gateway/handler.ts";
import { ApiVersions, Heartbeat, Metadata, Produce } from "../../shared/kafka/wire/apis.ts";
import { decodeResponse } from "../../shared/kafka/wire/frames.ts";
import { bareGateway, gate, handler } from "./bare-gateway.ts";
import { connect } from "./client.ts";

const heartbeat = handler(Heartbeat, async ({ generationId }) => ({ errorCode: generationId }));
const eventually = (check) => vi.waitFor(check, { timeout: 30_000, interval: 5 });

/** Produce requests, told apart by their timeout, that finish when the test opens their gates. */
function gatedProduce({ startsNext }) {
  const started = [];
  const gates = Array.from({ length: 5 }, gate);
  const handle = async ({ timeoutMs, acks }, call) => {
    started.push(timeoutMs);
    if (startsNext) call.startNext();
    await gates[timeoutMs].opened;
    if (acks === 2) throw new CloseConnection("the append failed");
    return { throttleTimeMs: timeoutMs };
  };
  return { started, gates, produce: handler(Produce, handle, { overlaps: true }) };
}

test("ApiVersions lists exactly the handlers, and Produce from version 0", async () => {
  const { open, logged } = await bareGateway([heartbeat, handler(Produce, async () => ({}))]);
  const client = await open();
  for (const version of [0, 3]) {
    const { apiKeys } = await client.send(ApiVersions, {}, version);
    expect(apiKeys.map((api) => Object.values(api).join())).toEqual(["0,0,8", "12,0,3", "17,0,1", "18,0,3", "36,0,1"]);
  }
  await expect(client.send(Produce, { transactionalId: "" }, 2)).rejects.toThrow("closed");
  await expect((await open()).send(Metadata, {})).rejects.toThrow("closed");
  expect(logged).toEqual([
    "Closed a Kafka connection: version 2 of Produce is not supported",
    "Closed a Kafka connection: version 12 of Metadata is not supported",
  ]);
});

test("an ApiVersions that is too new is refused in version 0, and the connection stays", async () => {
  const client = await (await bareGateway([heartbeat])).open();
  client.sendOnly(ApiVersions, {}, 9);
  expect(decodeResponse(ApiVersions, 0, await client.readFrame()).response).toMatchObject({
    errorCode: 35,
    apiKeys: [{ apiKey: 18, minVersion: 0, maxVersion: 3 }],
  });
  expect(await client.send(Heartbeat, { generationId: 7 })).toMatchObject({ errorCode: 7 });
});

test("a handler learns who calls, on which node, and has state for each connection", async () => {
  const calls = [];
  const stateOf = perConnection(() => ({ count: 0 }));
  const counting = handler(Heartbeat, async (_request, call) => {
    calls.push(call);
    return { errorCode: ++stateOf(call).count };
  });
  const { open, gateway } = await bareGateway([counting], { nodeIds: [1, 5] });
  const [first, second] = [await open({ clientId: "é" }, 5), await open()];
  const counts = [];
  for (const client of [first, first, second]) counts.push((await client.send(Heartbeat, {}, 2)).errorCode);
  expect(counts).toEqual([1, 2, 1]);
  expect(calls[0]).toMatchObject({ ctx: "context", principal: "anyone", version: 2, clientId: "é", nodeId: 5 });
  expect(calls[0]).toMatchObject({ clientAddress: "127.0.0.1", ports: gateway.ports });
});

test("overlapping requests start in order and are answered in order, and others wait for them", async () => {
  const { started, gates, produce } = gatedProduce({ startsNext: true });
  const waiting = handler(Heartbeat, async () => ({ errorCode: started.push("heartbeat") }));
  const { open, budget } = await bareGateway([produce, waiting]);
  const client = await open();
  const answers = [0, 1, 2].map((timeoutMs) => client.send(Produce, { timeoutMs }));
  const last = client.send(Heartbeat, {});
  await eventually(() => expect(started).toEqual([0, 1, 2]));
  gates[2].open();
  gates[1].open();
  await sleep(20);
  expect(started).toEqual([0, 1, 2]);
  gates[0].open();
  expect((await Promise.all(answers)).map((answer) => answer.throttleTimeMs)).toEqual([0, 1, 2]);
  expect((await last).errorCode).toBe(4);
  await eventually(() => expect(budget.heldBytes).toBe(0));
});

test.each([
  ["until the handler says so", false, {}, [0]],
  ["beyond the limit of requests in flight", true, { requestsInFlightMax: 2 }, [0, 1]],
])("no request starts %s", async (_title, startsNext, limits, expected) => {
  const { started, gates, produce } = gatedProduce({ startsNext });
  const client = await (await bareGateway([produce], { limits })).open();
  const answers = [0, 1, 2].map((timeoutMs) => client.send(Produce, { timeoutMs }));
  await eventually(() => expect(started).toEqual(expected));
  await sleep(20);
  expect(started).toEqual(expected);
  for (const { open } of gates) open();
  await Promise.all(answers);
});

test("a handler that closes lets earlier answers out, and no later one", async () => {
  const { started, gates, produce } = gatedProduce({ startsNext: true });
  const { open, logged, budget } = await bareGateway([produce]);
  const client = await open();
  const first = client.send(Produce, { timeoutMs: 0 });
  client.sendOnly(Produce, { timeoutMs: 1, acks: 2 });
  client.sendOnly(Produce, { timeoutMs: 2 });
  await eventually(() => expect(started).toHaveLength(3));
  for (const n of [2, 1, 0]) gates[n].open();
  await first;
  expect(await client.closed).toBe(0);
  expect(logged).toEqual(["Closed a Kafka connection: the append failed"]);
  expect(budget.heldBytes).toBe(0);
});

test("a bug in a handler is logged, and ends only its connection", async () => {
  const { open, logged } = await bareGateway([heartbeat]);
  await expect((await open()).send(Heartbeat, { generationId: 70_000 })).rejects.toThrow("closed");
  expect(logged).toEqual([expect.stringContaining("a request failed: RangeError")]);
  expect((await (await open()).send(Heartbeat, {})).errorCode).toBe(0);
});

test("requests without answers all run, though the client hangs up straight after sending them", async () => {
  const seen = [];
  const produce = handler(Produce, async ({ timeoutMs }) => {
    await sleep(1);
    seen.push(timeoutMs);
    return noResponse;
  });
  const { open, logged } = await bareGateway([produce]);
  const client = await open();
  const sent = Array.from({ length: 50 }, (_, n) => n);
  const topicData = [{ partitionData: [{ records: new Uint8Array(5000) }] }];
  for (const timeoutMs of sent) client.sendOnly(Produce, { timeoutMs, topicData });
  client.socket.end();
  expect(await client.closed).toBe(0);
  expect(seen).toEqual(sent);
  expect(logged).toEqual([]);
});

test("a request may arrive a byte at a time", async () => {
  const client = await (await bareGateway([heartbeat])).open();
  for (const byte of Buffer.from("00000012000c000000000001ffff0000000000090000", "hex")) {
    client.write(Uint8Array.of(byte));
    await sleep(1);
  }
  expect((await client.readFrame()).toString("hex")).toBe("000000010009");
});

function untilAborted() {
  const [entered, left] = [gate(), gate()];
  const waiting = handler(Heartbeat, async (_request, { signal }) => {
    entered.open();
    await once(signal, "abort");
    left.open();
    return { errorCode: 27 };
  });
  return { entered, left, waiting };
}

test("a handler's signal fires when the client goes", async () => {
  const { entered, left, waiting } = untilAborted();
  const { open, budget } = await bareGateway([waiting]);
  const client = await open();
  client.sendOnly(Heartbeat, {});
  await entered.opened;
  expect(budget.heldBytes).toBeGreaterThan(0);
  client.close();
  await left.opened;
  await eventually(() => expect(budget.heldBytes).toBe(0));
});

test("a bug in a handler is logged even after the client has gone, but a wait that was aborted is not", async () => {
  const failing = handler(Heartbeat, async ({ groupId }, { signal }) => {
    await sleep(60_000, undefined, { signal }).catch((error) => {
      if (groupId === "aborted") throw error;
    });
    await sleep(5);
    throw new TypeError("a bug");
  });
  const { open, logged } = await bareGateway([failing]);
  for (const groupId of ["aborted", "broken"]) {
    const client = await open();
    client.sendOnly(Heartbeat, { groupId });
    client.socket.end();
    await client.closed;
  }
  expect(logged).toEqual(["Closed a Kafka connection: a request failed: TypeError: a bug"]);
});

test("closing answers what is in hand, and accepts nobody", async () => {
  const { entered, waiting } = untilAborted();
  const { open, gateway, logged } = await bareGateway([waiting]);
  const client = await open();
  const answer = client.send(Heartbeat, {});
  await entered.opened;
  await gateway.close();
  expect((await answer).errorCode).toBe(27);
  await expect(connect(gateway.ports.get(1))).rejects.toThrow("ECONNREFUSED");
  expect(logged).toEqual([]);
});

test("closing does not wait for ever for a handler that hangs", async () => {
  const { started, produce } = gatedProduce({ startsNext: false });
  const { open, gateway } = await bareGateway([produce], { limits: { closeMsMax: 10 } });
  const client = await open();
  client.sendOnly(Produce, {});
  await eventually(() => expect(started).toEqual([0]));
  const [unread] = await Promise.all([client.closed, gateway.close()]);
  expect(unread).toBe(0);
});

test("ports count up from the base, and a taken one fails the start", async () => {
  const taken = createServer().listen(0, "127.0.0.1");
  onTestFinished(() => void taken.close());
  await once(taken, "listening");
  const basePort = taken.address().port - 1;
  await expect(bareGateway([], { basePort, nodeIds: [1, 7] })).rejects.toMatchObject({ code: "EADDRINUSE" });
});

test("an API cannot have two handlers", async () => {
  await expect(bareGateway([heartbeat, heartbeat])).rejects.toThrow("Heartbeat has two handlers");
});
