import { Duration } from "aws-cdk-lib";
import { DeduplicationScope, FifoThroughputLimit, Queue, QueueEncryption } from "aws-cdk-lib/aws-sqs";
import type { Construct } from "constructs";
import type { Options } from "./options.ts";
import { roles } from "./roles.ts";

export type Queues = Readonly<{ requests: Queue; deadLetters: Queue }>;

export const visibilitySeconds = 6 * roles.worker.timeoutSeconds;

/** A request is tried for an hour. Dead-lettering unblocks its partition, but gives up its place in the order. */
const receivesMax = 3_600 / visibilitySeconds;

/** The queue behind `acks=0`. */
export function createQueues(scope: Construct, { encryptionKey, removalPolicy }: Options): Queues {
  const common = {
    fifo: true,
    deduplicationScope: DeduplicationScope.MESSAGE_GROUP,
    fifoThroughputLimit: FifoThroughputLimit.PER_MESSAGE_GROUP_ID,
    maxMessageSizeBytes: 1024 * 1024,
    retentionPeriod: Duration.days(14),
    enforceSSL: true,
    removalPolicy,
    ...(encryptionKey
      ? { encryption: QueueEncryption.KMS, encryptionMasterKey: encryptionKey }
      : { encryption: QueueEncryption.SQS_MANAGED }),
  };
  const deadLetters = new Queue(scope, "DeadLetters", common);
  const requests = new Queue(scope, "Queue", {
    ...common,
    visibilityTimeout: Duration.seconds(visibilitySeconds),
    deadLetterQueue: { queue: deadLetters, maxReceiveCount: receivesMax },
  });
  return { requests, deadLetters };
}
