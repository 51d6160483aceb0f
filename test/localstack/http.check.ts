import { SQS } from "@aws-sdk/client-sqs";
import { afterAll, beforeAll, expect, test } from "vitest";
import { deliverQueued } from "../../engine/leader/queue.ts";
import { createSqsClient, SqsQueue } from "../../shared/aws/sqs.ts";
import { groupSuite } from "../http/groups.ts";
import { httpSuite } from "../http/suite.ts";
import { startTestServer } from "../support/server.ts";

const key = "the-admin-key-of-this-test";
const sqs = new SQS({ useQueueUrlAsEndpoint: false });
const stopped = new AbortController();
let server: Awaited<ReturnType<typeof startTestServer>>;
let working: Promise<void>;
let delivered = 0;

/** Stands in for Lambda's SQS trigger, since LocalStack's Lambda needs Docker. */
async function runWorker(QueueUrl: string): Promise<void> {
  while (!stopped.signal.aborted) {
    const input = { QueueUrl, MaxNumberOfMessages: 10, WaitTimeSeconds: 1, MessageSystemAttributeNames: ["All"] };
    const { Messages = [] } = await sqs.receiveMessage(input);
    const messages = Messages.map((message) => ({
      ...message,
      body: message.Body,
      group: message.Attributes.MessageGroupId,
    }));
    const failed = await deliverQueued(server.ctx, messages);
    for (const { ReceiptHandle } of messages.filter((message) => !failed.has(message))) {
      await sqs.deleteMessage({ QueueUrl, ReceiptHandle });
      delivered++;
    }
  }
}

beforeAll(async () => {
  // Only the table is at this address. S3's own variable leads to LocalStack.
  server = await startTestServer({ adminKey: key, endpoint: process.env.AWS_ENDPOINT_URL_DYNAMODB, commitWindowMs: 0 });
  const Attributes = { FifoQueue: "true", VisibilityTimeout: "5" };
  const { QueueUrl } = await sqs.createQueue({ QueueName: "requests.fifo", Attributes });
  const queue = new SqsQueue(createSqsClient(), QueueUrl);
  server.ctx.queue.send = (message) => queue.send(message);
  working = runWorker(QueueUrl);
});

afterAll(async () => {
  stopped.abort();
  await working;
  await server?.close();
});

httpSuite(() => ({ url: server.url, key }));
groupSuite(() => ({ url: server.url, key }));

test("the requests with acks=0 went through SQS", () => {
  expect(delivered).toBeGreaterThan(0);
});
