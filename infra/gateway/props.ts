import type { Duration } from "aws-cdk-lib";
import type { Alarm } from "aws-cdk-lib/aws-cloudwatch";
import type { Connections, IConnectable, IVpc, SubnetSelection } from "aws-cdk-lib/aws-ec2";
import type { ContainerImage, FargateService, ICluster } from "aws-cdk-lib/aws-ecs";
import type { NetworkLoadBalancer } from "aws-cdk-lib/aws-elasticloadbalancingv2";
import type { IConstruct } from "constructs";
import type { DomainProps } from "../props.ts";

export interface GatewayProps {
  /** Where the tasks run. Give it gateway endpoints for S3 and DynamoDB, or a NAT gateway bills every byte. */
  readonly vpc: IVpc;

  /**
   * The tasks' subnets. In public ones a task gets a public address to pull its images, and its inbound stays closed.
   * @default - the private subnets with egress, or else the isolated ones, or else the public ones
   */
  readonly vpcSubnets?: SubnetSelection;

  /**
   * It must have the Fargate capacity providers if `spot` is set.
   * @default - a new cluster
   */
  readonly cluster?: ICluster;

  /**
   * How many tasks run. Any of them serves any partition, and each pays for its own packs.
   * @default 1
   */
  readonly desiredCount?: number;

  /**
   * Each task's CPU units. A task keeps little more than one vCPU, which is 1024, busy.
   * @default 512
   */
  readonly cpu?: number;

  /**
   * Each task's memory, at least 1024.
   * @default - 1024, or the least that Fargate allows with `cpu`
   */
  readonly memoryLimitMiB?: number;

  /**
   * Runs on Fargate Spot. An interruption loses nothing, but clients wait until a task is back.
   * @default false
   */
  readonly spot?: boolean;

  /**
   * The least time between a task's packs, up to 5 seconds. A longer one costs less, and a busy producer waits longer.
   * @default Duration.millis(250)
   */
  readonly commitWindow?: Duration;

  /**
   * Makes a topic when a Kafka client that may create it first uses it.
   * @default false
   */
  readonly autoCreateTopics?: boolean;

  /**
   * For a topic whose creator names no count.
   * @default 1
   */
  readonly defaultPartitions?: number;

  /**
   * Puts a Network Load Balancer with this name and certificate in front, so that clients connect over TLS.
   * @default - clients reach the tasks by a Cloud Map name, without TLS
   */
  readonly domain?: DomainProps;

  /**
   * Makes the load balancer internet-facing. It needs `domain`, and its inbound too is closed until allowed.
   * @default false
   */
  readonly public?: boolean;

  /**
   * The ARM images of Node 24, which runs the gateway, and of the AWS CLI, which fetches its code.
   * @default - `node:24-slim` and `amazon/aws-cli`
   */
  readonly images?: Readonly<{ node?: ContainerImage; awsCli?: ContainerImage }>;
}

/** Fargate tasks that serve Kafka's protocol and the HTTP API, with group commit. */
export interface Gateway extends IConstruct, IConnectable {
  /** The value for a Kafka client's `bootstrap.servers`. */
  readonly bootstrapServers: string;
  /** The HTTP API, served by the tasks. */
  readonly url: string;
  /**
   * Closed until allowed. Its default port is the range of the HTTP and Kafka ports. From another stack, call the
   * client's `connections.allowToDefaultPort(gateway)`, so that the log's stack does not depend on that one.
   */
  readonly connections: Connections;
  readonly service: FargateService;
  /** Present with a `domain`. */
  readonly loadBalancer: NetworkLoadBalancer | undefined;
  readonly alarms: readonly Alarm[];
}
