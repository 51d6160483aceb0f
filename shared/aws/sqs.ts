import { SendMessageCommand, SQSClient, type SQSClientConfig } from "@aws-sdk/client-sqs";
import { systemClock } from "../clock.ts";
import type { Queue, QueueMessage } from "../ports/services.ts";
import { Deadline } from "../waiting.ts";
import { callAws } from "./calls.ts";
import { clientSettings } from "./connections.ts";

/** A queue's address never chooses the endpoint: an emulator's may name a real host. */
export const createSqsClient = (config: SQSClientConfig = {}) =>
  new SQSClient({ ...clientSettings(), useQueueUrlAsEndpoint: false, ...config });

const sendMsMax = 6_000;
const firstAttemptMsMax = 2_000;

export class SqsQueue implements Queue {
  readonly #client: SQSClient;
  readonly #url: string;

  constructor(client: SQSClient, fifoQueueUrl: string) {
    this.#client = client;
    this.#url = fifoQueueUrl;
  }

  async send({ group, id, body }: QueueMessage): Promise<void> {
    const input = { QueueUrl: this.#url, MessageGroupId: group, MessageDeduplicationId: id, MessageBody: body };
    const deadline = new Deadline(systemClock, sendMsMax);
    // The queue drops a resend by its id.
    await callAws({ what: "SQS SendMessage", deadline, resend: "whenUnsure", firstAttemptMsMax }, (options) =>
      this.#client.send(new SendMessageCommand(input), options),
    );
  }
}
