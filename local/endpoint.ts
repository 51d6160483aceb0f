import {
  CreateTableCommand,
  DescribeTableCommand,
  type DynamoDBClient,
  type KeySchemaElement,
  UpdateTimeToLiveCommand,
} from "@aws-sdk/client-dynamodb";
import { CreateBucketCommand, HeadBucketCommand, type S3Client } from "@aws-sdk/client-s3";
import type { Shutdown } from "../server/shutdown.ts";
import { StartupError } from "../server/startup-error.ts";
import { callAws, type Send } from "../shared/aws/calls.ts";
import { createDynamoClient, DynamoTable } from "../shared/aws/dynamodb.ts";
import { createS3Client, S3Objects } from "../shared/aws/s3.ts";
import { tableSchema } from "../shared/aws/table-schema.ts";
import { systemClock } from "../shared/clock.ts";
import type { BrokerId } from "../shared/protocol/head.ts";
import { attempt, StoreError } from "../shared/store-error.ts";
import { Deadline, sleep } from "../shared/waiting.ts";

const setUpMsMax = 60_000;
const statusPollMs = 100;

/** Undefined when the service answers with one of the `harmless` errors. */
function setUp<T>(what: string, harmless: readonly string[], send: Send<T>): Promise<T | undefined> {
  const deadline = new Deadline(systemClock, setUpMsMax);
  return callAws({ what, deadline, resend: "whenUnsure" }, (options) =>
    send(options).catch((error: Error) => {
      if (!harmless.includes(error.name)) throw error;
      return undefined;
    }),
  );
}

const keysOf = (partitionKey: string, sortKey: string): KeySchemaElement[] => [
  { AttributeName: partitionKey, KeyType: "HASH" },
  { AttributeName: sortKey, KeyType: "RANGE" },
];

export async function ensureTable(client: DynamoDBClient, TableName: string): Promise<void> {
  const { partitionKey, sortKey, indexName, indexPartitionKey, indexSortKey, ttlAttribute } = tableSchema;
  const describe = () =>
    setUp("DynamoDB DescribeTable", ["ResourceNotFoundException"], (options) =>
      client.send(new DescribeTableCommand({ TableName }), options),
    );
  const found = (await describe())?.Table;
  if (found && !found.GlobalSecondaryIndexes?.some((index) => index.IndexName === indexName)) {
    throw new StartupError(`the table ${TableName} is not one of cairnlog's; pass another --table`);
  }
  if (found && found.TableStatus !== "CREATING") return;
  const create = new CreateTableCommand({
    TableName,
    BillingMode: "PAY_PER_REQUEST",
    AttributeDefinitions: [partitionKey, sortKey, indexPartitionKey, indexSortKey].map((AttributeName) => ({
      AttributeName,
      AttributeType: "S",
    })),
    KeySchema: keysOf(partitionKey, sortKey),
    GlobalSecondaryIndexes: [
      {
        IndexName: indexName,
        KeySchema: keysOf(indexPartitionKey, indexSortKey),
        Projection: { ProjectionType: "ALL" },
      },
    ],
  });
  await setUp("DynamoDB CreateTable", ["ResourceInUseException"], (options) => client.send(create, options));
  const deadline = new Deadline(systemClock, setUpMsMax);
  while ((await describe())?.Table?.TableStatus !== "ACTIVE") {
    if (deadline.passed) throw new StartupError(`the table ${TableName} is still being created; try again`);
    await sleep(systemClock, statusPollMs);
  }
  const expiry = { TableName, TimeToLiveSpecification: { AttributeName: ttlAttribute, Enabled: true } };
  // Some emulators have no expiry, and readers check an item's age themselves.
  await attempt(
    setUp("DynamoDB UpdateTimeToLive", [], (options) => client.send(new UpdateTimeToLiveCommand(expiry), options)),
  );
}

export async function ensureBucket(client: S3Client, Bucket: string): Promise<void> {
  const found = await setUp("S3 HeadBucket", ["NotFound", "NoSuchBucket"], (options) =>
    client.send(new HeadBucketCommand({ Bucket }), options),
  );
  if (found) return;
  await setUp("S3 CreateBucket", ["BucketAlreadyOwnedByYou"], (options) =>
    client.send(new CreateBucketCommand({ Bucket }), options),
  );
}

/**
 * Takes credentials from the environment's variables or makes them up, and so never asks a metadata service. As in the
 * SDK, a service's own variable wins over the common endpoint.
 */
function clientConfig(service: "DYNAMODB" | "S3", common: string, env = process.env) {
  const endpoint = env[`AWS_ENDPOINT_URL_${service}`] || common;
  const credentials = {
    accessKeyId: env.AWS_ACCESS_KEY_ID || "test",
    secretAccessKey: env.AWS_SECRET_ACCESS_KEY || "test",
    sessionToken: env.AWS_SESSION_TOKEN || undefined,
  };
  return { endpoint, credentials, region: env.AWS_REGION || env.AWS_DEFAULT_REGION || "us-east-1" };
}

/** The table and the brokers at an endpoint, created there if they are missing. */
export async function connectEndpoint(
  { endpoint, table, bucket }: Readonly<{ endpoint: string; table: string; bucket: string }>,
  shutdown: Shutdown,
) {
  const dynamo = createDynamoClient(clientConfig("DYNAMODB", endpoint));
  const s3 = createS3Client(clientConfig("S3", endpoint));
  shutdown.add(() => dynamo.destroy());
  shutdown.add(() => s3.destroy());
  try {
    await ensureTable(dynamo, table);
    await ensureBucket(s3, bucket);
  } catch (error) {
    if (!(error instanceof StoreError)) throw error;
    throw new StartupError(`cannot use --endpoint ${endpoint}: ${error.message}`, { cause: error });
  }
  return {
    table: new DynamoTable(dynamo, table),
    objectsOf: (broker: BrokerId) => new S3Objects(s3, { bucket, prefix: `brokers/${broker}/` }),
  };
}
