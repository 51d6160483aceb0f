import { createTopic } from "../../engine/admin/topics.ts";
import { groupHandlers } from "../../gateway/handlers/groups/index.ts";
import {
  DescribeGroups,
  Heartbeat,
  JoinGroup,
  LeaveGroup,
  OffsetCommit,
  OffsetFetch,
  SyncGroup,
} from "../../shared/kafka/wire/apis.ts";
import { consumerAssignment, consumerSubscription } from "../../shared/kafka/wire/consumer-protocol.ts";
import { errorCodes } from "../../shared/kafka/wire/error-codes.ts";
import { administrator } from "../../shared/protocol/scopes.ts";
import { memoryContext } from "../support/memory-context.ts";
import { bareGateway } from "./bare-gateway.ts";

export const errorOf = ({ errorCode }) => Object.keys(errorCodes).find((name) => errorCodes[name] === errorCode);

export const subscription = (...topics: string[]) => consumerSubscription.encode({ topics });

export const assignmentOf = (...partitions: number[]) =>
  consumerAssignment.encode({ assignedPartitions: [{ topic: "t", partitions }] });

export const partitionsIn = (bytes) => consumerAssignment.decode(bytes).assignedPartitions[0].partitions;

/** Two gateways over one table, which has the topics `t` and `u` with four partitions each. */
export async function twoGateways() {
  const { ctx, table, skip } = memoryContext({ tuning: { initialRebalanceDelayMs: 0 } });
  for (const name of ["t", "u"]) await createTopic(ctx, { name, partitions: 4 });
  const start = (anonymous = administrator) =>
    bareGateway(groupHandlers, { ctx: { engine: ctx, audit() {} }, anonymous, nodeIds: [1, 2, 3] });
  const gateways = [await start(), await start()];

  /** A member with a connection of its own. It remembers its id and generation from its last join. */
  async function member(gateway = gateways[0], { groupId = "g", groupInstanceId = null, ...defaults } = {}) {
    const client = await gateway.open();
    const self = { groupId, groupInstanceId, memberId: "", generationId: -1 };
    async function join(fields = {}, version?) {
      const protocols = [{ name: "range", metadata: subscription("t") }];
      const timeouts = { sessionTimeoutMs: 30_000, rebalanceTimeoutMs: 60_000 };
      const request = { ...self, ...timeouts, protocolType: "consumer", protocols, ...defaults, ...fields };
      const answer = await client.send(JoinGroup, request, version);
      self.memberId = answer.memberId;
      if (errorOf(answer) === "MEMBER_ID_REQUIRED") return join(fields, version);
      if (answer.errorCode === 0) self.generationId = answer.generationId;
      return answer;
    }
    const sync = (shares = []) => {
      const assignments = shares.map(([{ self }, assignment]) => ({ memberId: self.memberId, assignment }));
      return client.send(SyncGroup, { ...self, assignments });
    };
    async function commit(partitions, name = "t") {
      const request = { ...self, generationIdOrMemberEpoch: self.generationId, topics: [{ name, partitions }] };
      return (await client.send(OffsetCommit, request)).topics[0].partitions.map(errorOf);
    }
    return {
      self,
      client,
      join,
      sync,
      commit,
      heartbeat: async () => errorOf(await client.send(Heartbeat, self)),
      leave: async () => errorOf(await client.send(LeaveGroup, self, 2)),
      fetch: (partitionIndexes, name = "t") =>
        client.send(OffsetFetch, { groupId, topics: [{ name, partitionIndexes }] }),
      describe: async () => (await client.send(DescribeGroups, { groups: [groupId] })).groups[0],
    };
  }
  return { ctx, table, skip, gateways, start, member };
}

export const at = (partitionIndex: number, committedOffset: number, fields = {}) => ({
  partitionIndex,
  committedOffset,
  ...fields,
});
