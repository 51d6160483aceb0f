import { Duration, Stack, Validations } from "aws-cdk-lib";
import type { Alarm } from "aws-cdk-lib/aws-cloudwatch";
import { Connections, Port } from "aws-cdk-lib/aws-ec2";
import { Cluster, FargateService } from "aws-cdk-lib/aws-ecs";
import type { NetworkLoadBalancer } from "aws-cdk-lib/aws-elasticloadbalancingv2";
import { Role, ServicePrincipal } from "aws-cdk-lib/aws-iam";
import { LogGroup } from "aws-cdk-lib/aws-logs";
import type { Secret } from "aws-cdk-lib/aws-secretsmanager";
import { PrivateDnsNamespace } from "aws-cdk-lib/aws-servicediscovery";
import { Construct } from "constructs";
import { type GatewaySettings, gatewayVariable, settingsVariable } from "../../shared/lambda/settings.ts";
import { allowInvoke, allowStores } from "../access.ts";
import { createGatewayAlarms } from "../alarms.ts";
import { allowFront, frontSettings } from "../api.ts";
import type { Queues } from "../queues.ts";
import { type Deployment, settingsOf } from "../role-function.ts";
import { gatewayNeeds } from "../roles.ts";
import { GatewayCode } from "./code.ts";
import { createLoadBalancer } from "./load-balancer.ts";
import { gatewayOptionsOf, httpPort, kafkaPort } from "./options.ts";
import type { Gateway, GatewayProps } from "./props.ts";
import { createTask } from "./task.ts";

/** What the gateway uses of its log. */
export type GatewayLog = Readonly<{ deployment: Deployment; queues: Queues; adminKey: Secret }>;

const serviceName = "gateway";
/** Clients look the name up again when a task has gone. */
const dnsTtl = Duration.seconds(10);

const acknowledged = {
  ECS2: "The variables hold the names of resources and settings, and no secret.",
  ECS4: "Container Insights is billed by the metric. The service's own CPU and memory metrics are free.",
  ELB2: "The gateway logs each change and each refused connection itself.",
};

export class FargateGateway extends Construct implements Gateway {
  readonly bootstrapServers: string;
  readonly url: string;
  readonly connections: Connections;
  readonly service: FargateService;
  readonly loadBalancer: NetworkLoadBalancer | undefined;
  readonly alarms: readonly Alarm[];

  constructor(scope: Construct, { deployment, queues, adminKey }: GatewayLog, props: GatewayProps) {
    const { logName, stores, peers } = deployment;
    const options = gatewayOptionsOf(props, deployment.options, stores.brokers.length);
    super(scope, "Gateway");
    const { vpc, vpcSubnets, domain, kafkaPorts } = options;
    const namespaceName = `cairnlog-${this.node.addr.slice(2, 10)}.internal`;
    // Clients are told the name and never a task's address, so they find whichever tasks are running.
    const host = domain?.name ?? `${serviceName}.${namespaceName}`;
    this.bootstrapServers = kafkaPorts.map((port) => `${host}:${port}`).join();
    this.url = `${domain ? "https" : "http"}://${host}:${httpPort}`;

    const role = new Role(this, "Role", { assumedBy: new ServicePrincipal("ecs-tasks.amazonaws.com") });
    allowStores(role, stores, gatewayNeeds);
    allowFront(role, queues, adminKey);
    allowInvoke(role, peers.controller ? [peers.controller] : []);

    // It writes every copy itself, so it is told of no followers.
    const settings = {
      ...settingsOf({ ...deployment, peers: { controller: peers.controller } }),
      ...frontSettings(deployment.options, queues, adminKey),
    };
    const own: GatewaySettings = {
      ...options.process,
      host: "0.0.0.0",
      port: httpPort,
      kafkaPort,
      advertisedHost: host,
    };
    const stack = Stack.of(this);
    const environment = {
      [settingsVariable]: stack.toJsonString(settings),
      [gatewayVariable]: stack.toJsonString(own),
    };
    const { logRetention: retention, removalPolicy } = deployment.options;
    const logGroup = new LogGroup(this, "Logs", { retention, removalPolicy });
    const code = new GatewayCode(this, role, deployment.options);

    this.service = new FargateService(this, "Service", {
      cluster: options.cluster ?? new Cluster(this, "Cluster", { vpc, enableFargateCapacityProviders: true }),
      taskDefinition: createTask(this, options, { role, logGroup, codeUrl: code.url, environment }),
      desiredCount: options.desiredCount,
      capacityProviderStrategies: options.spot ? [{ capacityProvider: "FARGATE_SPOT", weight: 1 }] : undefined,
      vpcSubnets: { subnets: vpc.selectSubnets(vpcSubnets).subnets },
      assignPublicIp: vpc.selectSubnets(vpcSubnets).hasPublic,
      minHealthyPercent: 100,
      maxHealthyPercent: 200,
      circuitBreaker: { rollback: true },
      cloudMapOptions: domain
        ? undefined
        : {
            name: serviceName,
            dnsTtl,
            cloudMapNamespace: new PrivateDnsNamespace(this, "Namespace", { vpc, name: namespaceName }),
          },
    });
    this.service.node.addDependency(code, role);
    // A service that names a capacity provider fails unless the cluster has it by then.
    if (!options.cluster) this.service.node.addDependency(this.service.cluster);

    const defaultPort = Port.tcpRange(httpPort, Math.max(...kafkaPorts));
    this.loadBalancer = domain && createLoadBalancer(this, this.service, options, domain, defaultPort);
    const { securityGroups } = (this.loadBalancer ?? this.service).connections;
    this.connections = new Connections({ securityGroups, defaultPort });
    this.alarms = deployment.options.alarms
      ? createGatewayAlarms(this, logName, { ...options, service: this.service }, deployment.options)
      : [];
    for (const [rule, reason] of Object.entries(acknowledged)) {
      Validations.of(this).acknowledge({ id: `AwsSolutions-${rule}`, reason });
    }
  }
}
