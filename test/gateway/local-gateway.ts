import { onTestFinished } from "vitest";
import { decodeRecords, encodeBatch, splitBatches } from "../../shared/kafka/batch.ts";
import { crc32c } from "../../shared/kafka/crc32c.ts";
import { CreateTopics, Fetch, Produce } from "../../shared/kafka/wire/apis.ts";
import { errorCodes } from "../../shared/kafka/wire/error-codes.ts";
import { startTestServer } from "../support/server.ts";
import { connect } from "./client.ts";

export const nameOf = (code) => Object.keys(errorCodes).find((name) => errorCodes[name] === code);

/** `edit` may change the header, whose CRC is then made right again. */
export function batchOf(values, { codec = "uncompressed", timestamps = [], key, edit } = {}) {
  const records = values.map((value, index) => ({
    key: key ? Buffer.from(key(value)) : null,
    value: Buffer.from(value),
    headers: [],
    timestamp: timestamps[index] ?? 1_000,
  }));
  const bytes = Buffer.from(encodeBatch(records, { codec }).bytes);
  edit?.(bytes);
  bytes.writeUInt32BE(crc32c(bytes.subarray(21)), 17);
  return bytes;
}

export const sequenced = (producerId, sequence, values) =>
  batchOf(values, {
    edit(bytes) {
      bytes.writeBigInt64BE(BigInt(producerId), 43);
      bytes.writeInt16BE(0, 51);
      bytes.writeInt32BE(sequence, 53);
    },
  });

export const valuesOf = ({ records }) =>
  splitBatches(records)
    .flatMap(decodeRecords)
    .map(({ value }) => Buffer.from(value).toString());

/** A connection that closes with the test, with short forms for partition 0 of the topic "t". */
export async function kafkaClient(bootstrapServers, options) {
  const client = await connect(Number(/:(\d+)/.exec(bootstrapServers)[1]), options);
  onTestFinished(client.close);
  return Object.assign(client, {
    async create(topic = {}, request = {}) {
      const topics = [{ name: "t", numPartitions: -1, replicationFactor: -1, ...topic }];
      return (await client.send(CreateTopics, { topics, ...request })).topics[0];
    },
    async produce(records, { name = "t", ...request } = {}) {
      const topicData = [{ name, partitionData: [{ index: 0, records }] }];
      const { responses } = await client.send(Produce, { acks: -1, timeoutMs: 20_000, topicData, ...request });
      return responses[0].partitionResponses[0];
    },
    async fetch(fetchOffset, { maxWaitMs = 0, currentLeaderEpoch = -1, isolationLevel = 0 } = {}) {
      const partitions = [{ partition: 0, fetchOffset, currentLeaderEpoch, partitionMaxBytes: 1 << 20 }];
      const { responses } = await client.send(Fetch, {
        maxWaitMs,
        isolationLevel,
        minBytes: 1,
        topics: [{ topic: "t", partitions }],
      });
      return responses[0].partitions[0];
    },
  });
}

export async function localGateway(options = {}) {
  const server = await startTestServer(options);
  onTestFinished(() => server.close());
  async function http(method, path, body) {
    const headers = { "content-type": "application/json", authorization: `Bearer ${options.adminKey ?? ""}` };
    if (!options.adminKey) delete headers.authorization;
    const response = await fetch(server.url + path, { method, headers, body: body && JSON.stringify(body) });
    return response.status === 204 ? undefined : response.json();
  }
  return { ...server, http, open: (options) => kafkaClient(server.bootstrapServers, options) };
}
