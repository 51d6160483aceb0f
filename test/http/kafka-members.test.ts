import { expect, test } from "vitest";
import { Heartbeat, JoinGroup } from "../../shared/kafka/wire/apis.ts";
import { errorOf, subscription } from "../gateway/groups-rig.ts";
import { localGateway } from "../gateway/local-gateway.ts";

test("a Kafka client's member is removed over HTTP", async () => {
  const { open, http } = await localGateway({ tuning: { initialRebalanceDelayMs: 0 } });
  const client = await open();
  const self = { groupId: "g", groupInstanceId: "worker-1" };
  const { memberId, generationId } = await client.send(JoinGroup, {
    ...self,
    memberId: "",
    sessionTimeoutMs: 300_000,
    rebalanceTimeoutMs: 300_000,
    protocolType: "consumer",
    protocols: [{ name: "range", metadata: subscription("t") }],
  });
  const remove = () => http("DELETE", `/v1/groups/g/members/${memberId}`);
  expect((await http("GET", "/v1/groups/g")).members).toMatchObject([{ memberId }]);
  expect(await remove()).toBeUndefined();
  expect((await http("GET", "/v1/groups/g")).members).toEqual([]);
  expect(errorOf(await client.send(Heartbeat, { ...self, memberId, generationId }))).toBe("UNKNOWN_MEMBER_ID");
  expect(await remove()).toMatchObject({ code: "UNKNOWN_MEMBER_ID" });
});
