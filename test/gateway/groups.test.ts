import { expect, test } from "vitest";
import {
  DeleteGroups,
  DescribeGroups,
  FindCoordinator,
  LeaveGroup,
  ListGroups,
  OffsetDelete,
  OffsetFetch,
} from "../../shared/kafka/wire/apis.ts";
import { onGroup, onTopic } from "../../shared/protocol/scopes.ts";
import { assignmentOf, at, errorOf, partitionsIn, subscription, twoGateways } from "./groups-rig.ts";

const offsetsIn = ({ topics }) => topics[0].partitions.map(({ committedOffset }) => committedOffset);

/** A stable group of two, on different gateways. `a` leads and has partitions 0 and 1. */
async function pair(first = {}, second = {}) {
  const rig = await twoGateways();
  const [a, b] = [await rig.member(rig.gateways[0], first), await rig.member(rig.gateways[1], second)];
  await a.join();
  await a.sync([[a, assignmentOf(0, 1, 2, 3)]]);
  const joining = b.join();
  await expect.poll(a.heartbeat).toBe("REBALANCE_IN_PROGRESS");
  const joins = await Promise.all([a.join(), joining]);
  const shares = [
    [a, assignmentOf(0, 1)],
    [b, assignmentOf(2, 3)],
  ];
  const syncs = await Promise.all([b.sync(), a.sync(shares)]);
  return { ...rig, a, b, joins, syncs };
}

test("members on two gateways join one generation and get the leader's assignment", async () => {
  const { a, b, joins, syncs } = await pair();
  for (const join of joins)
    expect(join).toMatchObject({ generationId: 2, protocolName: "range", leader: a.self.memberId });
  expect(joins.map(({ members }) => members.length)).toEqual([2, 0]);
  expect([...joins[0].members[1].metadata]).toEqual([...subscription("t")]);
  expect(syncs.map(({ assignment }) => partitionsIn(assignment))).toEqual([
    [2, 3],
    [0, 1],
  ]);
  expect([await a.heartbeat(), await b.heartbeat()]).toEqual(["NONE", "NONE"]);
  const described = await b.describe();
  expect(described).toMatchObject({ groupState: "Stable", protocolType: "consumer", protocolData: "range" });
  expect(described.members.map((it) => [it.clientHost, partitionsIn(it.memberAssignment)])).toEqual([
    ["/127.0.0.1", [0, 1]],
    ["/127.0.0.1", [2, 3]],
  ]);
});

test("an offset committed through one gateway is fetched through the other, with its epoch and metadata", async () => {
  const { a, b } = await pair();
  const commits = [at(0, 7, { committedLeaderEpoch: 3, committedMetadata: "Zürich" }), at(1, 9), at(4, 1)];
  const tooLong = at(2, 1, { committedMetadata: "x".repeat(4_097) });
  expect(await a.commit([...commits, tooLong])).toEqual([
    "NONE",
    "NONE",
    "UNKNOWN_TOPIC_OR_PARTITION",
    "OFFSET_METADATA_TOO_LARGE",
  ]);
  expect((await b.fetch([0, 9, 1, 2])).topics[0].partitions).toMatchObject([
    { committedOffset: 7, committedLeaderEpoch: 3, metadata: "Zürich", errorCode: 0 },
    { committedOffset: -1, errorCode: 0 },
    { committedOffset: 9, committedLeaderEpoch: -1, metadata: "" },
    { committedOffset: -1 },
  ]);
  expect(offsetsIn(await b.client.send(OffsetFetch, { groupId: "g", topics: null }))).toEqual([7, 9]);
});

test("commits pass while a rebalance is prepared, wait for its assignment, and are fenced after it", async () => {
  const { a, b, member } = await pair();
  expect(await (await member()).commit([at(0, 1)])).toEqual(["UNKNOWN_MEMBER_ID"]);
  expect(await b.leave()).toBe("NONE");
  expect(await b.commit([at(2, 1)])).toEqual(["UNKNOWN_MEMBER_ID"]);
  expect(await a.commit([at(0, 2)])).toEqual(["NONE"]);
  await a.join();
  expect(await a.heartbeat()).toBe("NONE");
  expect(await a.commit([at(0, 3)])).toEqual(["REBALANCE_IN_PROGRESS"]);
  await a.sync();
  a.self.generationId--;
  expect(await a.commit([at(0, 4)])).toEqual(["ILLEGAL_GENERATION"]);
  expect(offsetsIn(await a.fetch([0, 2]))).toEqual([2, -1]);
});

test("a follower that joins again rebalances the group only if its metadata has changed", async () => {
  const { a, b } = await pair();
  expect(await b.join()).toMatchObject({ generationId: 2 });
  expect(await a.heartbeat()).toBe("NONE");
  const joining = b.join({ protocols: [{ name: "range", metadata: subscription("t", "u") }] });
  await expect.poll(a.heartbeat).toBe("REBALANCE_IN_PROGRESS");
  expect([...(await a.join()).members[1].metadata]).toEqual([...subscription("t", "u")]);
  expect(await joining).toMatchObject({ generationId: 3 });
});

test("a static member that restarts keeps its assignment, and fences its old id", async () => {
  const { a, b, member, gateways } = await pair({ groupInstanceId: "one" }, { groupInstanceId: "two" });
  const restarted = await member(gateways[1], { groupInstanceId: "one" });
  expect(await restarted.join()).toMatchObject({ generationId: 2, leader: a.self.memberId, members: [] });
  expect(partitionsIn((await restarted.sync()).assignment)).toEqual([0, 1]);
  expect([await a.heartbeat(), await b.heartbeat()]).toEqual(["FENCED_INSTANCE_ID", "NONE"]);
  expect(await a.commit([at(0, 1)])).toEqual(["FENCED_INSTANCE_ID"]);

  const members = [{ groupInstanceId: "one" }, { groupInstanceId: "two", memberId: "other" }, { groupInstanceId: "x" }];
  const left = await b.client.send(LeaveGroup, { groupId: "g", members });
  expect(left.members.map(errorOf)).toEqual(["NONE", "FENCED_INSTANCE_ID", "UNKNOWN_MEMBER_ID"]);
  expect(await b.heartbeat()).toBe("REBALANCE_IN_PROGRESS");
});

test("a join that cannot work is refused by name, and creates no group", async () => {
  const { member, gateways } = await pair();
  const refusal = async (fields) => errorOf(await (await member(gateways[0], fields)).join());
  expect(await refusal({ groupId: "" })).toBe("INVALID_GROUP_ID");
  expect(await refusal({ sessionTimeoutMs: 5_999 })).toBe("INVALID_SESSION_TIMEOUT");
  expect(await refusal({ protocolType: "connect" })).toBe("INCONSISTENT_GROUP_PROTOCOL");
  expect(await refusal({ protocols: [{ name: "sticky" }] })).toBe("INCONSISTENT_GROUP_PROTOCOL");
  expect(await refusal({ protocols: [{ name: "range", metadata: new Uint8Array(300_000) }] })).toBe(
    "MESSAGE_TOO_LARGE",
  );
  expect(await refusal({ groupId: "new", protocols: [] })).toBe("INCONSISTENT_GROUP_PROTOCOL");
  expect(await refusal({ groupId: "new", memberId: "made-up" })).toBe("UNKNOWN_MEMBER_ID");
  expect(await (await member(gateways[0], { groupId: "new" })).describe()).toMatchObject({ groupState: "Dead" });
});

test("a gateway that closes sends its waiting members to find another", async () => {
  const { a, member, gateways } = await pair();
  const joining = (await member(gateways[1])).join();
  await expect.poll(a.heartbeat).toBe("REBALANCE_IN_PROGRESS");
  await gateways[1].gateway.close();
  expect(errorOf(await joining)).toBe("NOT_COORDINATOR");
});

test("each group is listed once, by the node that is named as its coordinator", async () => {
  const { member, gateways } = await twoGateways();
  const names = ["eu-1/billing", "svc:worker", "..", "ü".repeat(2_000), `${"ü".repeat(2_000)}2`];
  for (const groupId of names) await (await member(gateways[0], { groupId })).commit([at(0, 1)]);
  const worker = await member(gateways[0], { groupId: "workers", protocolType: "connect" });
  await worker.join({}, 0);
  await worker.sync();
  const listed = [];
  for (const nodeId of [1, 2, 3]) {
    const client = await gateways[1].open({}, nodeId);
    for (const { groupId: key } of (await client.send(ListGroups, { statesFilter: ["EMPTY"] })).groups) {
      const port = gateways[1].gateway.ports.get(nodeId);
      expect(await client.send(FindCoordinator, { key })).toMatchObject({ nodeId, host: "127.0.0.1", port });
      listed.push(key);
    }
    listed.push(...(await client.send(ListGroups, { statesFilter: ["Stable"] })).groups.map((it) => it.protocolType));
    expect((await client.send(ListGroups, { typesFilter: ["consumer"] })).groups).toEqual([]);
  }
  expect(listed.sort()).toEqual([...names, "connect"].sort());
});

test("offsets and groups are deleted only when no member uses them, and leave no items", async () => {
  const { table, a, b } = await pair();
  await a.commit([at(0, 5)]);
  await a.commit([at(0, 6)], "u");
  const topics = ["t", "u"].map((name) => ({ name, partitions: [{ partitionIndex: 0 }] }));
  const deleted = await a.client.send(OffsetDelete, { groupId: "g", topics });
  expect(deleted.topics.map(({ partitions }) => errorOf(partitions[0]))).toEqual(["GROUP_SUBSCRIBED_TO_TOPIC", "NONE"]);
  expect([offsetsIn(await a.fetch([0])), offsetsIn(await a.fetch([0], "u"))]).toEqual([[5], [-1]]);

  const remove = async () => errorOf((await a.client.send(DeleteGroups, { groupsNames: ["g"] })).results[0]);
  expect(await remove()).toBe("NON_EMPTY_GROUP");
  await Promise.all([a.leave(), b.leave()]);
  expect([await remove(), await remove()]).toEqual(["NONE", "GROUP_ID_NOT_FOUND"]);
  expect(table.items().filter(({ pk }) => /^(group|cursors|heartbeats|member-data)#/.test(pk))).toEqual([]);
});

test("scopes decide, with Kafka's errors", async () => {
  const { member, start } = await twoGateways();
  const gateway = await start({ id: "k", scopes: [onGroup("consume", "eu/*"), onTopic("consume", "t")] });
  const outsider = await member(gateway);
  const { client } = outsider;
  const answers = [
    await outsider.join(),
    await outsider.sync(),
    await outsider.fetch([0]),
    await outsider.describe(),
    await client.send(FindCoordinator, { key: "g" }),
    await client.send(OffsetDelete, { groupId: "eu/a" }),
    (await client.send(DeleteGroups, { groupsNames: ["eu/a"] })).results[0],
    (await client.send(OffsetFetch, { groupId: "g", topics: [{ name: "t", partitionIndexes: [0] }] }, 1)).topics[0]
      .partitions[0],
  ];
  const errors = [await outsider.heartbeat(), await outsider.leave(), ...(await outsider.commit([at(0, 1)]))];
  expect(new Set([...answers.map(errorOf), ...errors])).toEqual(new Set(["GROUP_AUTHORIZATION_FAILED"]));

  const insider = await member(gateway, { groupId: "eu/a" });
  expect(await insider.commit([at(0, 1)])).toEqual(["NONE"]);
  expect(await insider.commit([at(0, 1)], "u")).toEqual(["TOPIC_AUTHORIZATION_FAILED"]);
  expect(errorOf((await insider.fetch([0], "u")).topics[0].partitions[0])).toBe("TOPIC_AUTHORIZATION_FAILED");
  const { groups } = await client.send(DescribeGroups, { groups: ["eu/a"], includeAuthorizedOperations: true });
  expect(groups[0].authorizedOperations).toBe(0b1_0000_1000);
});
