import { Duration } from "aws-cdk-lib";
import type { Construct } from "constructs";
import { allow, allowKey, allowObjects } from "./access.ts";
import type { Queues } from "./queues.ts";
import { type Deployment, RoleFunction } from "./role-function.ts";
import { backgroundOptions, runInBackground } from "./triggers.ts";

/** A sweep builds segments for four partitions at once. */
const controllerMebibytes = 2_048;

/** One follower function for each broker. It may write only to that broker. */
export function createFollowers(scope: Construct, deployment: Deployment): Map<number, RoleFunction> {
  return new Map(
    deployment.stores.brokers.map((broker) => {
      const follower = new RoleFunction(scope, `Follower${broker.location.id}`, "follower", deployment);
      allowObjects(follower.role, [broker], ["PutObject"]);
      return [broker.location.id, follower];
    }),
  );
}

export function createController(scope: Construct, deployment: Deployment): RoleFunction {
  const { memorySize, controllerConcurrency } = deployment.options;
  const lambda = {
    ...backgroundOptions,
    memorySize: Math.max(memorySize, controllerMebibytes),
    reservedConcurrentExecutions: controllerConcurrency,
  };
  const controller = new RoleFunction(scope, "Controller", "controller", deployment, { lambda });
  // A lost change may leave records unsealed until their partition's routine maintenance run, hours later.
  runInBackground(controller, deployment.stores.table, { sortKeys: ["head"], retryFor: Duration.hours(6) });
  return controller;
}

export function createWorker(scope: Construct, deployment: Deployment, { requests }: Queues): RoleFunction {
  const worker = new RoleFunction(scope, "Worker", "worker", deployment);
  allow(worker.role, ["sqs:ReceiveMessage", "sqs:DeleteMessage", "sqs:GetQueueAttributes"], [requests.queueArn]);
  allowKey(worker.role, requests.encryptionMasterKey, "read");
  // Ten is a FIFO queue's limit. The requests behind a failing one in its partition use up their tries with it.
  worker.function.addEventSourceMapping("Queue", {
    eventSourceArn: requests.queueArn,
    batchSize: 10,
    reportBatchItemFailures: true,
  });
  return worker;
}
