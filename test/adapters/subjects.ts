import { join } from "node:path";
import { CreateQueueCommand, DeleteMessageCommand, ReceiveMessageCommand } from "@aws-sdk/client-sqs";
import { afterAll, beforeAll, beforeEach } from "vitest";
import { Database } from "../../local/database.ts";
import { ensureBucket, ensureTable } from "../../local/endpoint.ts";
import { FileObjects } from "../../local/objects/file-objects.ts";
import { LmdbQueue } from "../../local/queue/lmdb-queue.ts";
import { LmdbTable } from "../../local/table/lmdb-table.ts";
import { createDynamoClient, DynamoTable } from "../../shared/aws/dynamodb.ts";
import { createS3Client, S3Objects } from "../../shared/aws/s3.ts";
import { createSqsClient, SqsQueue } from "../../shared/aws/sqs.ts";
import { MemoryObjects } from "../support/memory-objects.ts";
import { MemoryQueue } from "../support/memory-queue.ts";
import { MemoryTable } from "../support/memory-table.ts";
import { removeFolder, scratchFolder } from "../support/scratch.ts";
import { clientConfig, startEmulators } from "./emulators.ts";

/** Small, so that every listing in the suite is paged. */
const pageKeysMax = 3;

const memory = {
  table: async () => new MemoryTable({ pageItemsMax: 3 }).port,
  objects: async () => new MemoryObjects({ pageKeysMax, unordered: true }).port,
  async queue() {
    const queue = new MemoryQueue();
    async function take() {
      const message = queue.receive();
      if (message) queue.acknowledge(message);
      return message;
    }
    return { queue: queue.port, take };
  },
};

function useEmbedded() {
  const folder = scratchFolder();
  const databases = [];
  let made = 0;
  function database() {
    databases.push(new Database(join(folder, `${++made}`)));
    return databases.at(-1);
  }
  afterAll(async () => {
    await Promise.all(databases.map((each) => each.close()));
    removeFolder(folder);
  });
  return {
    table: async () => new LmdbTable(database()),
    objects: async () =>
      new FileObjects({ root: join(folder, "brokers", `${++made}`), staging: join(folder, `s${made}`), pageKeysMax }),
    async queue() {
      const queue = new LmdbQueue(database());
      async function take() {
        let message: unknown;
        queue.listen((group) => {
          message ??= queue.oldest(group, 1)[0];
        });
        if (message) await queue.remove([message]);
        return message;
      }
      return { queue, take };
    },
  };
}

export function useAws(start = startEmulators) {
  let made = 0;
  const aws = {
    async table() {
      const name = `table-${++made}`;
      await ensureTable(aws.dynamo, name);
      return new DynamoTable(aws.dynamo, name);
    },
    objects: async () => new S3Objects(aws.s3, { bucket: "bucket", prefix: `brokers/${++made}/`, pageKeysMax }),
    async queue() {
      const { QueueUrl } = await aws.sqs.send(
        new CreateQueueCommand({ QueueName: `queue-${++made}.fifo`, Attributes: { FifoQueue: "true" } }),
      );
      async function take() {
        const { Messages } = await aws.sqs.send(
          new ReceiveMessageCommand({ QueueUrl, MessageSystemAttributeNames: ["All"] }),
        );
        if (!Messages?.length) return undefined;
        const [{ ReceiptHandle, Body, Attributes }] = Messages;
        await aws.sqs.send(new DeleteMessageCommand({ QueueUrl, ReceiptHandle }));
        return { group: Attributes.MessageGroupId, body: Body };
      }
      return { queue: new SqsQueue(aws.sqs, QueueUrl), take };
    },
    /** The next requests meet these faults, one each, and `requests` starts again from them. */
    stage(...faults) {
      aws.requests.length = 0;
      aws.faults.splice(0, aws.faults.length, ...faults);
    },
  };
  beforeAll(async () => {
    Object.assign(aws, await start());
    const config = clientConfig(aws.url);
    Object.assign(aws, {
      dynamo: createDynamoClient(config),
      s3: createS3Client(config),
      sqs: createSqsClient(config),
    });
    await ensureBucket(aws.s3, "bucket");
    return () => aws.close();
  });
  beforeEach(() => aws.stage());
  return aws;
}

/** Each way of filling the ports, by name. Every call of `table`, `objects` or `queue` makes an empty one. */
export const useSubjects = () => Object.entries({ memory, embedded: useEmbedded(), aws: useAws() });
