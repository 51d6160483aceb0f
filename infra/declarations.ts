import { CustomResource, Duration, RemovalPolicy, Stack, Token } from "aws-cdk-lib";
import type { Construct } from "constructs";
import type { Declaration, TopicDeclaration } from "../functions/deploy/declaration.ts";
import { limits } from "../shared/limits.ts";
import { checkTopicName } from "../shared/protocol/topic.ts";
import { resolveConfig } from "../shared/protocol/topic-config.ts";
import { checkWhole } from "./options.ts";
import type { TopicProps } from "./props.ts";
import type { RoleFunction } from "./role-function.ts";
import { roles } from "./roles.ts";

const resourceTypes = {
  layout: "Custom::CairnlogLayout",
  topic: "Custom::CairnlogTopic",
  grant: "Custom::CairnlogGrant",
  consumer: "Custom::CairnlogConsumer",
} as const satisfies Record<Declaration["kind"], string>;

export function declare(
  scope: Construct,
  id: string,
  deployer: RoleFunction,
  declaration: Declaration,
): CustomResource {
  return new CustomResource(scope, id, {
    resourceType: resourceTypes[declaration.kind],
    serviceToken: deployer.function.functionArn,
    serviceTimeout: Duration.seconds(2 * roles.deploy.timeoutSeconds),
    // One text, because CloudFormation turns every number and boolean in a property into a string. The table is named
    // so that moving to a restored one stores every declaration again.
    properties: {
      Declaration: Stack.of(scope).toJsonString(declaration),
      Table: deployer.deployment.stores.table.tableName,
    },
  });
}

export function topicDeclaration(name: string, props: TopicProps, brokerCount: number): TopicDeclaration {
  const { partitions = 1, replicationFactor, config = {} } = props;
  checkLiteral("A topic's name", name);
  checkTopicName(name);
  checkWhole(`The partitions of ${name}`, partitions, 1, limits.partitionsPerTopicMax);
  if (replicationFactor !== undefined)
    checkWhole(`The replication factor of ${name}`, replicationFactor, 1, brokerCount);
  resolveConfig(config, replicationFactor ?? brokerCount);
  const deleteOnRemoval = props.removalPolicy === RemovalPolicy.DESTROY;
  return { kind: "topic", name, partitions, replicationFactor, config, deleteOnRemoval };
}

export function checkLiteral(what: string, text: string): void {
  if (Token.isUnresolved(text)) throw new Error(`${what} must be known at synthesis, and cannot be a token`);
}
