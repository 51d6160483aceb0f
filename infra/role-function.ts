import { join } from "node:path";
import { Duration, Stack } from "aws-cdk-lib";
import { Role, ServicePrincipal } from "aws-cdk-lib/aws-iam";
import { Architecture, Code, type FunctionOptions, Function as LambdaFunction, Runtime } from "aws-cdk-lib/aws-lambda";
import { LogGroup } from "aws-cdk-lib/aws-logs";
import { Construct } from "constructs";
import { type Settings, settingsVariable } from "../shared/lambda/settings.ts";
import { allowInvoke, allowNetworkInterfaces, allowStores } from "./access.ts";
import { functionsDirectory } from "./function-code.ts";
import type { Options } from "./options.ts";
import { type RoleName, roles } from "./roles.ts";
import type { Stores } from "./stores.ts";

/** The functions that a role may call. */
export type Peers = Readonly<{ followers?: ReadonlyMap<number, LambdaFunction>; controller?: LambdaFunction }>;

/** Where the functions run, if that is in a VPC. */
export type Network = Pick<FunctionOptions, "vpc" | "vpcSubnets" | "securityGroups">;

export type Deployment = Readonly<{
  logName: string;
  options: Options;
  stores: Stores;
  peers: Peers;
  network?: Network;
}>;

type Extras = Readonly<{ settings?: Partial<Settings>; lambda?: FunctionOptions }>;

/** A Lambda function with a log group and an IAM role of its own, allowed what `roles` lists for it. */
export class RoleFunction extends Construct {
  readonly deployment: Deployment;
  readonly role: Role;
  readonly function: LambdaFunction;

  constructor(scope: Construct, id: string, name: RoleName, deployment: Deployment, extras: Extras = {}) {
    super(scope, id);
    this.deployment = deployment;
    const { options, stores, peers, network } = deployment;
    const needs = roles[name];

    const logGroup = new LogGroup(this, "Logs", {
      retention: options.logRetention,
      removalPolicy: options.removalPolicy,
    });
    this.role = new Role(this, "Role", { assumedBy: new ServicePrincipal("lambda.amazonaws.com") });
    logGroup.grantWrite(this.role);
    allowStores(this.role, stores, needs);
    if (network) allowNetworkInterfaces(this.role);
    allowInvoke(this.role, [...(peers.followers?.values() ?? []), ...(peers.controller ? [peers.controller] : [])]);

    const settings = { ...settingsOf(deployment), ...extras.settings };
    this.function = new LambdaFunction(this, "Function", {
      description: `cairnlog ${id} (${scope.node.id})`,
      code: Code.fromAsset(join(functionsDirectory, name)),
      handler: "index.handler",
      runtime: Runtime.NODEJS_24_X,
      architecture: Architecture.ARM_64,
      memorySize: options.memorySize,
      timeout: Duration.seconds(needs.timeoutSeconds),
      role: this.role,
      logGroup,
      environment: { [settingsVariable]: Stack.of(this).toJsonString(settings) },
      ...network,
      ...extras.lambda,
    });
  }
}

export function settingsOf({ logName, stores, peers: { followers, controller } }: Deployment): Settings {
  return {
    logName,
    tableName: stores.table.tableName,
    brokers: stores.brokers.map((broker) => broker.location),
    followers: followers && Object.fromEntries([...followers].map(([id, { functionName }]) => [id, functionName])),
    controller: controller?.functionName,
  };
}
