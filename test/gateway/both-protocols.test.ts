// What each protocol sees of the other's groups.
import { expect, test } from "vitest";
import * as apis from "../../shared/kafka/wire/apis.ts";
import { runCli } from "../cli/run.ts";
import { assignmentOf, at, partitionsIn, subscription } from "./groups-rig.ts";
import { batchOf, kafkaClient, localGateway, nameOf } from "./local-gateway.ts";

const adminKey = "the-admin-key-of-this-test";

/** With the topic `t`, whose first partition of two has three records. */
async function scene() {
  const logs = [];
  const telemetry = { log: (_, message, fields) => logs.push({ message, ...fields }), metric() {} };
  const server = await localGateway({ adminKey, telemetry, brokers: 1 });
  async function signedIn(key: string) {
    const client = await kafkaClient(server.bootstrapServers, { clientId: "reader" });
    await client.login(key);
    return client;
  }
  const client = await signedIn(adminKey);
  await client.create({ numPartitions: 2 });
  await client.produce(batchOf(["a", "b", "c"]));
  return { ...server, logs, client, signedIn };
}

function join(client, groupId: string) {
  const protocols = [{ name: "range", metadata: subscription("t") }];
  const timeouts = { sessionTimeoutMs: 600_000, rebalanceTimeoutMs: 600_000 };
  return client.send(apis.JoinGroup, {
    groupId,
    groupInstanceId: "pod-1",
    protocolType: "consumer",
    protocols,
    ...timeouts,
  });
}

test.each([
  ["eu-1/billing", "eu-1~2Fbilling"],
  ["svc:worker ü", "svc~3Aworker~20~C3~BC"],
])("the Kafka group %s shows its members and lag over HTTP and in the command line", async (groupId, escaped) => {
  const { client, http, url } = await scene();
  const { memberId, generationId } = await join(client, groupId);
  const self = { groupId, memberId, generationId, generationIdOrMemberEpoch: generationId };
  await client.send(apis.SyncGroup, { ...self, assignments: [{ memberId, assignment: assignmentOf(0, 1) }] });
  await client.send(apis.OffsetCommit, { ...self, topics: [{ name: "t", partitions: [at(0, 1)] }] });

  expect((await http("GET", "/v1/groups")).groups).toMatchObject([{ name: groupId, protocol: "kafka" }]);
  expect(await http("GET", `/v1/groups/${escaped}`)).toMatchObject({
    name: groupId,
    kafka: { state: "Stable", protocolType: "consumer", assignor: "range" },
    members: [{ memberId, instanceId: "pod-1", clientId: "reader", topics: ["t"], assignment: { length: 2 } }],
    offsets: [
      { partition: 0, offset: 1, lag: 2, memberId },
      { partition: 1, committed: false, lag: 0, memberId },
    ],
  });

  const cli = (...args: string[]) =>
    runCli(["groups", ...args], { env: { CAIRNLOG_URL: url, CAIRNLOG_KEY: adminKey } });
  expect((await cli("list")).out).toContain(groupId);
  const described = (await cli("describe", groupId)).out.replace(/ +/g, " ");
  expect(described).toContain(`t 0 1 3 2 ${memberId}`);
  expect(described).toContain(`${memberId} pod-1 reader 127.0.0.1 2`);
  expect((await cli("reset", groupId, "--to", "earliest", "--yes")).err).toContain("only once they have stopped");
});

test("Kafka's tools see an HTTP group with its members and offsets, and delete it once it is empty", async () => {
  const { client, http, logs } = await scene();
  const { memberId } = await http("POST", "/v1/groups/web/members", { topics: ["t"] });
  const { positions } = await http("POST", `/v1/groups/web/members/${memberId}/poll`, {});
  await http("PUT", "/v1/groups/web/offsets", { memberId, offsets: positions });

  const { groups } = await client.send(apis.ListGroups, {});
  expect(groups).toMatchObject([{ groupId: "web", protocolType: "consumer", groupState: "Stable" }]);
  const [{ members }] = (await client.send(apis.DescribeGroups, { groups: ["web"] })).groups;
  expect(members.map((it) => [it.memberId, partitionsIn(it.memberAssignment)])).toEqual([[memberId, [0, 1]]]);
  const { topics } = await client.send(apis.OffsetFetch, { groupId: "web", topics: null });
  expect(topics[0].partitions[0]).toMatchObject({ partitionIndex: 0, committedOffset: 3 });

  const remove = async () =>
    nameOf((await client.send(apis.DeleteGroups, { groupsNames: ["web"] })).results[0].errorCode);
  expect(await remove()).toBe("NON_EMPTY_GROUP");
  await http("DELETE", `/v1/groups/web/members/${memberId}`);
  await client.send(apis.OffsetDelete, {
    groupId: "web",
    topics: [{ name: "t", partitions: [{ partitionIndex: 0 }] }],
  });
  expect(await remove()).toBe("NONE");
  expect(logs.filter(({ message, group }) => message === "Made a change" && group)).toMatchObject([
    { operation: "deleteOffsets", group: "web", caller: "admin" },
    { operation: "deleteGroup", group: "web", caller: "admin" },
  ]);
});

test("a scope names a group as Kafka's clients do, and holds in both protocols", async () => {
  const { client, http, signedIn, url } = await scene();
  const scopes = ["group:eu-1/*", "group:svc:worker"].map((resource) => ({ action: "consume", resource }));
  const { key } = await http("POST", "/v1/keys", { name: "eu", scopes });
  const scoped = await signedIn(key);
  await join(client, "us-1/billing");
  const joins = ["eu-1/billing", "svc:worker", "svc:workers", "eu-1~2Fbilling"].map((group) => join(scoped, group));
  const refused = "GROUP_AUTHORIZATION_FAILED";
  expect((await Promise.all(joins)).map(({ errorCode }) => nameOf(errorCode))).toEqual([
    "NONE",
    "NONE",
    refused,
    refused,
  ]);

  const get = (path: string) => fetch(`${url}/v1/groups${path}`, { headers: { authorization: `Bearer ${key}` } });
  expect([(await get("/eu-1~2Fbilling")).status, (await get("/us-1~2Fbilling")).status]).toEqual([200, 403]);
  const visible = ["eu-1/billing", "svc:worker"];
  expect((await (await get("")).json()).groups.map(({ name }) => name)).toEqual(visible);
  expect((await scoped.send(apis.ListGroups, {})).groups.map(({ groupId }) => groupId)).toEqual(visible);
});
