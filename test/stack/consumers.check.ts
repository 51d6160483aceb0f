import { expect, test } from "vitest";
import { eventually, range } from "../http/api.ts";
import { newGroup, partitionsOf } from "../http/groups/group.ts";
import { cleanLogsTest, deployedStack } from "./deployment.ts";
import { invoke } from "./emulator.ts";
import { emulated } from "./environment.ts";

const stack = deployedStack({}, "test/stack/consumer-app.ts");
const { api } = stack;

/** MiniStack's Function URLs do not tell a function who signed. */
const namesSigners = process.env.STACK_FRONT === "httpApi";
const signed = (method: string, path: string, json?: unknown) =>
  invoke(stack.resource("Handler"), { method, path, json });
const topicNames = async () => (await api.list("/v1/topics", "topics")).map(({ name }) => name).sort();

test("declared topics exist once the deploy ends", async () => {
  expect(await topicNames()).toEqual(["orders", "poisoned", "receipts", "scratch"]);
  const orders = await api.get("/v1/topics/orders");
  expect([orders.partitions.length, orders.config["retention.ms"]]).toEqual([4, 3_600_000]);
});

test.runIf(namesSigners)("a handler gets 10,000 records in order, and the poison one is dead-lettered", async () => {
  const sent = range(4).map((partition) => range(2_500).map((at) => `${partition}:${at}`));
  sent[2][1_234] = "poison";
  for (const from of range(10).map((step) => step * 250)) {
    await Promise.all(
      sent.map((all, at) => api.append(`/v1/topics/orders/partitions/${at}`, all.slice(from, from + 250))),
    );
  }

  await eventually(async () => {
    const { offsets } = await api.get("/v1/groups/billing");
    expect(offsets.map(({ offset, lag }) => [offset, lag])).toEqual(range(4).map(() => [2_500, 0]));
  }, 400_000);
  const received = range(4).map(() => [] as string[]);
  for (const { partition, values } of await api.values("/v1/topics/receipts/partitions/0")) {
    received[partition].push(...values);
  }
  // Delivery is at least once, so what counts is the order of first sightings.
  expect(received.map((values) => [...new Set(values)])).toEqual(
    sent.map((all) => all.filter((one) => one !== "poison")),
  );

  const letters = await api.readAll("/v1/topics/poisoned/partitions/0");
  expect(letters.map(({ value }) => value)).toEqual(["poison"]);
  expect(Object.fromEntries(letters[0].headers.map(({ key, value }) => [key.split(".").at(-1), value]))).toMatchObject({
    topic: "orders",
    partition: "2",
    offset: "1234",
    error: expect.stringContaining("cannot digest this"),
  });
});

test.runIf(namesSigners)(
  "a signed caller gets what it was granted and no other topic, even through a group",
  async () => {
    const status = async (...call: Parameters<typeof signed>) => (await signed(...call)).status;
    expect(await status("GET", "/v1/topics/orders/partitions/0/records")).toBe(200);
    expect(await status("POST", "/v1/groups/audit/members", { topics: ["orders"] })).toBe(201);

    expect(await status("POST", "/v1/topics/orders/records", { value: 1 })).toBe(403);
    expect(await status("GET", "/v1/topics/receipts/partitions/0/records")).toBe(403);
    expect(await status("POST", "/v1/groups/audit/members", { topics: ["receipts"] })).toBe(403);
    expect(await status("POST", "/v1/groups/other/members", { topics: ["orders"] })).toBe(403);
  },
);

test("the IAM entry takes no key", async () => {
  const headers = { authorization: `Bearer ${stack.key}` };
  const answer = await fetch(`${emulated(stack.outputs.LogCairnlogIamUrl)}/v1/topics`, { headers });
  expect([401, 403]).toContain(answer.status);
});

test("three members share a topic, one is killed, and the others read all that it had not committed", async () => {
  const group = await newGroup(api, { partitions: 6, records: 30 });
  const [first, second, doomed] = [
    await group.join(),
    await group.join(),
    await group.join({ sessionTimeoutMs: 15_000 }),
  ];
  const held = await eventually(async () => {
    const polls = await Promise.all([first, second, doomed].map((member) => member.poll({ maxRecords: 1 })));
    expect(polls.map((poll) => partitionsOf(poll).length)).toEqual([2, 2, 2]);
    return polls[2];
  });

  // From here on the third makes no call.
  const seen = new Set<string>();
  const positions = new Map();
  await eventually(async () => {
    for (const member of [first, second]) {
      const poll = await member.poll({ commit: positions.get(member), maxRecords: 20 });
      for (const { partition, offset } of poll.records) seen.add(`${partition}:${offset}`);
      positions.set(member, poll.positions);
    }
    expect(await group.offsets()).toEqual(range(6).map(() => 30));
  });
  expect(seen.size).toBe(180);
  expect((await api.get(group.G)).members).toHaveLength(2);
  expect((await doomed.commit(held.positions)).body.code).toMatch(/UNKNOWN_MEMBER_ID|FENCED_MEMBER/);
});

cleanLogsTest(stack);

test("a redeploy changes a topic, keeps one taken out of the code unless asked, and withdraws a grant", async () => {
  await stack.deploy({ later: true });
  const names = await topicNames();
  expect(names).toContain("poisoned");
  expect(names).not.toContain("scratch");
  const orders = await api.get("/v1/topics/orders");
  expect([orders.partitions.length, orders.config["retention.ms"]]).toEqual([5, 7 * 24 * 3_600_000]);
  if (!namesSigners) return;
  await eventually(async () => expect((await signed("GET", "/v1/topics/orders")).status).toBe(403));
  expect((await signed("GET", "/v1/topics/receipts")).status).toBe(200);
});
