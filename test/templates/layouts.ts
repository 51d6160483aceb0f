import { RemovalPolicy, Stack, Validations } from "aws-cdk-lib";
import { Certificate } from "aws-cdk-lib/aws-certificatemanager";
import { Table } from "aws-cdk-lib/aws-dynamodb";
import { Peer, Vpc } from "aws-cdk-lib/aws-ec2";
import { Role } from "aws-cdk-lib/aws-iam";
import { Key } from "aws-cdk-lib/aws-kms";
import { Function as LambdaFunction } from "aws-cdk-lib/aws-lambda";
import { HostedZone } from "aws-cdk-lib/aws-route53";
import { Bucket } from "aws-cdk-lib/aws-s3";
import { Topic } from "aws-cdk-lib/aws-sns";
import { type BrokerProps, Cairnlog } from "../../infra/index.ts";

export const env = { account: "111111111111", region: "us-east-1" };

const ownBuckets = (count: number) =>
  Array.from({ length: count }, (_, at): BrokerProps => ({ id: at + 1, storage: "bucket" }));
const express = ["use1-az4", "use1-az5", "use1-az6"].map(
  (zoneId, at): BrokerProps => ({ id: at + 1, storage: "express", zoneId }),
);

/** What a user brings is imported, so that every finding is the construct's own. */
function use(log: Cairnlog, stack: Stack): void {
  const role = Role.fromRoleName(stack, "Caller", "billing");
  const reason = "A grant opens every route of the IAM entry, where the function then checks the caller's scopes.";
  Validations.of(role).acknowledge({ id: "AwsSolutions-IAM5", reason });
  log.addTopic("orders", { partitions: 6, config: { "cleanup.policy": "compact" } });
  log.grantProduce(role, "orders");
  log.grantConsume(role, "orders", "audit");
  log.addConsumer(LambdaFunction.fromFunctionName(stack, "Handler", "billing"), {
    topics: ["orders"],
    group: "billing",
  });
}

export const vpcIn = (stack: Stack, { isPublic = false } = {}) =>
  Vpc.fromVpcAttributes(stack, "Vpc", {
    vpcId: "vpc-0123456789abcdef0",
    availabilityZones: ["us-east-1a"],
    publicSubnetIds: ["subnet-0123456789abcdef0"],
    publicSubnetRouteTableIds: ["rtb-0123456789abcdef0"],
    ...(!isPublic && {
      privateSubnetIds: ["subnet-0123456789abcdef1"],
      privateSubnetRouteTableIds: ["rtb-0123456789abcdef1"],
    }),
  });

export function domainIn(stack: Stack, host: string) {
  const arn = stack.formatArn({ service: "acm", resource: "certificate/00000000-0000-0000-0000-000000000000" });
  return {
    name: `${host}.example.com`,
    certificate: Certificate.fromCertificateArn(stack, `${host}Certificate`, arn),
    hostedZone: HostedZone.fromHostedZoneAttributes(stack, `${host}Zone`, {
      hostedZoneId: "Z0123",
      zoneName: "example.com",
    }),
  };
}

export const layouts: Record<string, (stack: Stack) => unknown> = {
  Default: (stack) => new Cairnlog(stack, "Log"),
  BucketEach: (stack) => use(new Cairnlog(stack, "Log", { brokers: ownBuckets(9), dashboard: true }), stack),
  Express: (stack) => new Cairnlog(stack, "Log", { brokers: express, directReplication: true }),
  AnotherRegion: (stack) => {
    const bucket = Bucket.fromBucketAttributes(stack, "Far", { bucketName: "far-logs", region: "us-west-2" });
    new Cairnlog(stack, "Log", { brokers: [...ownBuckets(2), { id: 3, storage: "existing", bucket }] });
  },
  FunctionUrl: (stack) =>
    use(new Cairnlog(stack, "Log", { front: "functionUrl", apiConcurrency: 50, corsOrigins: ["*"] }), stack),
  Encrypted: (stack) => {
    const encryptionKey = new Key(stack, "Key", { enableKeyRotation: true });
    const alarmTopic = Topic.fromTopicArn(stack, "Pager", stack.formatArn({ service: "sns", resource: "pager" }));
    const brokers: BrokerProps[] = [express[0], { id: 2 }, { id: 3, storage: "bucket" }];
    use(new Cairnlog(stack, "Log", { brokers, encryptionKey, alarmTopic }), stack);
  },
  Restored: (stack) => {
    const tableStreamArn = stack.formatArn({
      service: "dynamodb",
      resource: "table/restored/stream/2026-01-01T00:00:00.000",
    });
    new Cairnlog(stack, "Log", {
      table: Table.fromTableAttributes(stack, "Table", { tableName: "restored", tableStreamArn }),
    });
  },
  Gateway: (stack) => {
    const log = new Cairnlog(stack, "Log");
    use(log, stack);
    log.addGateway({ vpc: vpcIn(stack), spot: true, desiredCount: 2 });
  },
  PublicGateway: (stack) => {
    const encryptionKey = new Key(stack, "Key", { enableKeyRotation: true });
    const log = new Cairnlog(stack, "Log", { brokers: express, encryptionKey, domain: domainIn(stack, "api") });
    const gateway = log.addGateway({ vpc: vpcIn(stack), public: true, domain: domainIn(stack, "kafka"), cpu: 2_048 });
    gateway.connections.allowDefaultPortFrom(Peer.ipv4("203.0.113.0/24"));
  },
  Private: (stack) => {
    const reserved = { controllerConcurrency: 10, pushConcurrency: 20 };
    const props = { iamOnly: true, vpc: vpcIn(stack), domain: domainIn(stack, "api"), ...reserved };
    use(new Cairnlog(stack, "Log", props), stack);
  },
  TwoLogsAndTwoStacks: (stack) => {
    new Cairnlog(stack, "Scratch", { brokers: 1, alarms: false, removalPolicy: RemovalPolicy.DESTROY });
    use(new Cairnlog(stack, "Log"), new Stack(stack.node.scope, "Users", { env }));
  },
};
