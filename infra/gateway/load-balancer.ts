import { Duration } from "aws-cdk-lib";
import { type Port, SecurityGroup } from "aws-cdk-lib/aws-ec2";
import type { FargateService } from "aws-cdk-lib/aws-ecs";
import { NetworkLoadBalancer, Protocol, SslPolicy } from "aws-cdk-lib/aws-elasticloadbalancingv2";
import { LoadBalancerTarget } from "aws-cdk-lib/aws-route53-targets";
import type { Construct } from "constructs";
import { addAlias } from "../dns.ts";
import type { DomainProps } from "../props.ts";
import { type GatewayOptions, httpPort } from "./options.ts";
import { containerName } from "./task.ts";

/** Ends TLS, and passes each port on to the same port of any task. */
export function createLoadBalancer(
  scope: Construct,
  service: FargateService,
  options: GatewayOptions,
  domain: DomainProps,
  ports: Port,
): NetworkLoadBalancer {
  const { vpc, kafkaPorts } = options;
  const securityGroup = new SecurityGroup(scope, "LoadBalancerGroup", { vpc, allowAllOutbound: false });
  const balancer = new NetworkLoadBalancer(scope, "LoadBalancer", {
    vpc,
    internetFacing: options.public,
    securityGroups: [securityGroup],
    // Otherwise a zone with no task would refuse its share of the clients.
    crossZoneEnabled: true,
  });
  service.connections.allowFrom(securityGroup, ports);
  for (const port of [httpPort, ...kafkaPorts]) {
    const listener = balancer.addListener(`Port${port}`, {
      port,
      protocol: Protocol.TLS,
      certificates: [domain.certificate],
      sslPolicy: SslPolicy.RECOMMENDED_TLS,
    });
    listener.addTargets("Tasks", {
      port,
      protocol: Protocol.TCP,
      targets: [service.loadBalancerTarget({ containerName, containerPort: port })],
      healthCheck: { protocol: Protocol.HTTP, port: `${httpPort}`, path: "/v1/health", interval: Duration.seconds(10) },
      // Kafka clients never hang up by themselves. The task closes their connections once it has answered them.
      deregistrationDelay: Duration.seconds(15),
    });
  }
  addAlias(scope, domain, new LoadBalancerTarget(balancer));
  return balancer;
}
