import { describe, expect, test } from "vitest";
import { CairnlogClient } from "../../client/index.ts";
import { all, numbers, patiently, useCluster } from "../client/cluster.ts";
import { inTurn, loseAnswer } from "../client/front.ts";

const adminKey = "an-admin-key-that-is-long-enough";
const cluster = useCluster({ adminKey });
const isTransaction = ({ url }) => url.pathname === "/v1/transactions";
const offsetsOf = async (group) => (await cluster.direct.admin.describeGroup(group)).offsets;
const move = (topic, from, offset) => ({ name: `g-${topic}`, offsets: [{ topic, partition: 0, from, offset }] });
const copyTo = (topic) => (records) => records.map((record) => ({ topic, value: record.text() }));

async function post(body, headers = {}) {
  const init = { method: "POST", body, headers: { authorization: `Bearer ${adminKey}`, ...headers } };
  const response = await fetch(`${cluster.server.url}/v1/transactions`, init);
  return { status: response.status, ...(await response.json()) };
}

describe("one request", () => {
  test("writes to several topics and moves the group", async () => {
    const [input, a, b] = [await cluster.filled(3), await cluster.topic({ partitions: 2 }), await cluster.topic()];
    const records = [
      { topic: a, partition: 1, value: "x" },
      { topic: b, value: { n: 1 } },
      { topic: a, partition: 1, value: "y" },
    ];
    expect(await cluster.client.transact({ records, group: move(input, 0, 3) })).toEqual({
      partitions: [
        { topic: a, partition: 1, baseOffset: 0, count: 2 },
        { topic: b, partition: 0, baseOffset: 0, count: 1 },
      ],
      duplicate: false,
    });
    expect([await cluster.values(a), await cluster.values(b)]).toEqual([["x", "y"], ['{"n":1}']]);
    expect(await offsetsOf(`g-${input}`)).toMatchObject([{ offset: 3, lag: 0 }]);
    expect(await cluster.direct.admin.describePartition(a, 1)).toMatchObject({ lastStableOffset: 3, highWatermark: 3 });
  });

  test("a lost answer doubles nothing, and a key cannot be used for other records", async () => {
    const [input, topic] = [await cluster.filled(1), await cluster.topic()];
    cluster.front.rule = inTurn(isTransaction, loseAnswer);
    const send = (value) =>
      cluster.client.transact({ records: [{ topic, value }], group: move(input, 0, 1) }, { idempotencyKey: "k" });
    expect(await send("x")).toMatchObject({ duplicate: true, partitions: [{ baseOffset: 0 }] });
    await expect(send("y")).rejects.toMatchObject({ code: "IDEMPOTENCY_KEY_REUSED", written: "no" });
    expect(await cluster.values(topic)).toEqual(["x"]);
  });

  test("input that was already consumed yields nothing, and readers end on the aborted records", async () => {
    const [input, topic] = [await cluster.filled(4), await cluster.topic()];
    await cluster.client.transact({ records: [{ topic, value: "first" }], group: move(input, 0, 2) });
    await expect(
      cluster.client.transact({ records: [{ topic, value: "again" }], group: move(input, 0, 4) }),
    ).rejects.toMatchObject({ code: "OFFSET_MISMATCH", written: "no" });
    expect(await cluster.values(topic)).toEqual(["first"]);
    const read = await all(cluster.client.consume({ topic, group: "reader", stopAtEnd: true }));
    expect(read.map((record) => record.text())).toEqual(["first"]);
    expect(await offsetsOf("reader")).toMatchObject([{ lag: 0 }]);
  });

  test("each scope is needed", async () => {
    const [input, topic] = [await cluster.filled(1), await cluster.topic()];
    const scopes = [
      { action: "produce", resource: `topic:${topic}` },
      { action: "consume", resource: `topic:${input}` },
      { action: "consume", resource: `group:g-${input}` },
    ];
    async function sendWith(held) {
      const { key } = await cluster.direct.admin.createKey({ name: "k", scopes: held });
      const client = new CairnlogClient({ url: cluster.server.url, key });
      return client.transact({ records: [{ topic, value: "x" }], group: move(input, 0, 1) });
    }
    for (const lacking of scopes) {
      const refusal = { code: "FORBIDDEN", message: expect.stringContaining(lacking.resource) };
      await expect(sendWith(scopes.filter((scope) => scope !== lacking))).rejects.toMatchObject(refusal);
    }
    await sendWith(scopes);
    expect(await cluster.values(topic)).toEqual(["x"]);
  });

  test.each([
    ["{}", "needs records, or offsets"],
    ["[]", "not a JSON object"],
    ['{"record":[]}', 'unknown or repeated field "record"'],
    ['{"records":[{"value":1}]}', "records[0] (line 1) has no topic"],
    ['{"records":[{"topic":"T","value":1},{"topic":"absent","value":1}]}', "absent"],
    ['{"group":{"name":"g","offsets":[{"topic":"T","partition":0,"offset":1}]}}', "from"],
    ['{"group":{"name":"g","offsets":[{"topic":"T","partition":0,"from":2,"offset":1}]}}', "below its from"],
  ])("%s is refused, and writes nothing", async (body, detail) => {
    const topic = await cluster.topic();
    const answer = await post(body.replaceAll('"T"', `"${topic}"`));
    expect(answer).toMatchObject({ written: "no", detail: expect.stringContaining(detail) });
    expect((await cluster.direct.admin.describePartition(topic, 0)).logEndOffset).toBe(0);
  });

  test("a body with a byte order mark and CRLF works like a clean one", async () => {
    const topic = await cluster.topic();
    expect((await post(`\uFEFF{\r\n"records": [{"topic": "${topic}", "value": 1.50}]\r\n}\r\n`)).status).toBe(200);
    expect(await cluster.values(topic)).toEqual(["1.50"]);
  });
});

describe("process()", () => {
  test("yields each output once across a throw, lost answers and other batch sizes", async () => {
    const [input, output] = [await cluster.filled(20, 2), await cluster.topic()];
    const options = { topics: [input], group: "once", stopAtEnd: true };
    let calls = 0;
    const failing = cluster.client.process({ ...options, maxRecords: 7 }, (records) => {
      if (++calls === 3) throw new Error("crash");
      return copyTo(output)(records);
    });
    await expect(failing).rejects.toThrow("crash");
    cluster.front.rule = inTurn(isTransaction, loseAnswer, loseAnswer);
    await cluster.client.process({ ...options, maxRecords: 5 }, copyTo(output));
    expect((await cluster.values(output)).sort()).toEqual([...numbers(20), ...numbers(20)].sort());
    expect(await offsetsOf("once")).toMatchObject([{ lag: 0 }, { lag: 0 }]);
  });

  test("a restart with an instance id takes over at once, and its old self commits nothing", async () => {
    const [input, output] = [await cluster.filled(5), await cluster.topic()];
    const options = { topics: [input], group: "restart", instanceId: "one", sessionTimeoutMs: 3_600_000 };
    let resume: undefined | (() => void);
    const old = cluster.client.process(options, async (records) => {
      await new Promise<void>((resolve) => (resume = resolve));
      return records.map(() => ({ topic: output, value: "zombie" }));
    });
    await expect.poll(() => resume, patiently).toBeDefined();
    const stop = new AbortController();
    const restarted = cluster.client.process({ ...options, signal: stop.signal }, copyTo(output));
    await expect.poll(() => cluster.values(output), patiently).toEqual(numbers(5));
    resume?.();
    await expect(old).rejects.toMatchObject({ code: "FENCED_INSTANCE_ID" });
    stop.abort();
    await restarted;
    expect(await cluster.values(output)).toEqual(numbers(5));
  });

  test("a processor that returns nothing skips no input", async () => {
    const input = await cluster.filled(2);
    const run = cluster.client.process({ topics: [input], group: "forgot", stopAtEnd: true }, () => undefined);
    await expect(run).rejects.toThrow("must return a list of records");
    expect(await all(cluster.client.consume({ topic: input, group: "forgot", stopAtEnd: true }))).toHaveLength(2);
  });
});
