// Just enough of a Kafka client to join a group, and to leave a transaction open.

import { encodeBatch } from "../../shared/kafka/batch.ts";
import { crc32c } from "../../shared/kafka/crc32c.ts";
import * as apis from "../../shared/kafka/wire/apis.ts";
import { consumerAssignment, consumerSubscription } from "../../shared/kafka/wire/consumer-protocol.ts";
import { connect } from "../gateway/client.ts";

const patientMs = 600_000;
const transactionalFlag = 0x10;

export const connectTo = ({ bootstrapServers }, clientId = "test") =>
  connect(Number(/:(\d+)/.exec(bootstrapServers)[1]), { clientId });

/** Joins an empty group, and takes partition 0. */
export async function joinAlone(client, groupId: string, topic: string) {
  const self = { groupId, groupInstanceId: "worker-1" };
  const { memberId, generationId } = await client.send(apis.JoinGroup, {
    ...self,
    memberId: "",
    sessionTimeoutMs: patientMs,
    rebalanceTimeoutMs: patientMs,
    protocolType: "consumer",
    protocols: [{ name: "range", metadata: consumerSubscription.encode({ topics: [topic] }) }],
  });
  const assignment = consumerAssignment.encode({ assignedPartitions: [{ topic, partitions: [0] }] });
  await client.send(apis.SyncGroup, { ...self, memberId, generationId, assignments: [{ memberId, assignment }] });
  return memberId;
}

/** Writes the values to partition 0 in a transaction, which stays open. */
export async function beginTransaction(client, transactionalId: string, name: string, values: string[]) {
  const init = { transactionalId, transactionTimeoutMs: patientMs };
  const { producerId, producerEpoch } = await client.send(apis.InitProducerId, init);
  await client.send(apis.AddPartitionsToTxn, {
    v3AndBelowTransactionalId: transactionalId,
    v3AndBelowProducerId: producerId,
    v3AndBelowProducerEpoch: producerEpoch,
    v3AndBelowTopics: [{ name, partitions: [0] }],
  });
  const content = values.map((value) => ({ key: null, value: Buffer.from(value), headers: [], timestamp: Date.now() }));
  const records = Buffer.from(encodeBatch(content, { codec: "uncompressed" }).bytes);
  records.writeInt16BE(transactionalFlag, 21);
  records.writeBigInt64BE(BigInt(producerId), 43);
  records.writeInt16BE(producerEpoch, 51);
  records.writeInt32BE(0, 53);
  records.writeUInt32BE(crc32c(records.subarray(21)), 17);
  const topicData = [{ name, partitionData: [{ index: 0, records }] }];
  await client.send(apis.Produce, { transactionalId, acks: -1, timeoutMs: 20_000, topicData });
  return producerId;
}
