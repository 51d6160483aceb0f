import { type CfnSecret, Secret } from "aws-cdk-lib/aws-secretsmanager";
import type { Construct } from "constructs";
import { allow, allowKey } from "./access.ts";
import { createFront, type Entry } from "./front.ts";
import type { Options } from "./options.ts";
import type { Queues } from "./queues.ts";
import { type Deployment, RoleFunction } from "./role-function.ts";

export type Api = Entry & Readonly<{ handler: RoleFunction }>;

export function createAdminKey(scope: Construct, { encryptionKey, removalPolicy }: Options): Secret {
  return new Secret(scope, "AdminKey", {
    description: `The admin key of ${scope.node.path}`,
    generateSecretString: { passwordLength: 48, excludePunctuation: true },
    encryptionKey,
    removalPolicy,
  });
}

/** On AWS this equals `secretArn`, which MiniStack takes for the secret's name. */
export const arnOf = (secret: Secret): string => (secret.node.defaultChild as CfnSecret).attrId;

/** The api and leader roles behind a front: for keys when given the admin key, and otherwise for signed callers. */
export function createApi(
  scope: Construct,
  id: string,
  deployment: Deployment,
  { requests }: Queues,
  adminKey?: Secret,
): Api {
  const { options } = deployment;
  const handler = new RoleFunction(scope, id, "api", deployment, {
    settings: {
      queueUrl: requests.queueUrl,
      ...(adminKey && { adminKeySecret: arnOf(adminKey), corsOrigins: options.corsOrigins }),
    },
    lambda: { reservedConcurrentExecutions: options.apiConcurrency },
  });
  allow(handler.role, ["sqs:SendMessage"], [requests.queueArn]);
  allowKey(handler.role, requests.encryptionMasterKey, "write");
  if (adminKey) {
    allow(handler.role, ["secretsmanager:GetSecretValue"], [arnOf(adminKey)]);
    allowKey(handler.role, adminKey.encryptionKey, "read");
  }
  return { ...createFront(handler, adminKey ? "keys" : "iam", options), handler };
}
