import { Duration, Stack } from "aws-cdk-lib";
import { Template } from "aws-cdk-lib/assertions";
import { Peer, SecurityGroup } from "aws-cdk-lib/aws-ec2";
import { describe, expect, test, vi } from "vitest";
import { Cairnlog, type Gateway } from "../../infra/index.ts";
import { domainIn, vpcIn } from "../templates/layouts.ts";
import { deployedFunction, deployedTask, newHandler, newStack, resourcesOf, synthesize } from "./synth.ts";

// Slow, and done by test:templates.
vi.stubEnv("CDK_VALIDATION", "false");

function withGateway(propsIn = (_stack) => ({}), use = (_gateway, _stack) => {}) {
  let gateway: Gateway;
  const template = synthesize({}, (log, stack) => {
    const props = propsIn(stack);
    gateway = log.addGateway({ ...props, vpc: props.vpc ?? vpcIn(stack) });
    use(gateway, stack);
  });
  const [{ Properties: service }] = resourcesOf(template, "AWS::ECS::Service");
  const inbound = [
    ...resourcesOf(template, "AWS::EC2::SecurityGroupIngress").map(({ Properties }) => Properties),
    ...resourcesOf(template, "AWS::EC2::SecurityGroup").flatMap(({ id, Properties }) =>
      (Properties.SecurityGroupIngress ?? []).map((rule) => ({ ...rule, GroupId: `<${id}.GroupId>` })),
    ),
  ];
  return { gateway, template, service, inbound, task: deployedTask(template) };
}

describe("by default", () => {
  const { gateway, template, service, inbound, task } = withGateway();

  test("it is one private ARM task behind a Cloud Map name, closed, and makes no topics", () => {
    const [{ Properties: namespace }] = resourcesOf(template, "AWS::ServiceDiscovery::PrivateDnsNamespace");
    const host = `gateway.${namespace.Name}`;
    expect(gateway.bootstrapServers).toBe(`${host}:9092,${host}:9093,${host}:9094`);
    expect(task.gateway).toMatchObject({ advertisedHost: host, autoCreateTopics: false, commitWindowMs: 250 });
    expect(task.Properties).toMatchObject({
      Cpu: "512",
      Memory: "1024",
      RuntimePlatform: { CpuArchitecture: "ARM64" },
    });
    expect(service).toMatchObject({ DesiredCount: 1, DeploymentConfiguration: { MinimumHealthyPercent: 100 } });
    expect(service.NetworkConfiguration.AwsvpcConfiguration.AssignPublicIp).toBe("DISABLED");
    expect([inbound, resourcesOf(template, "AWS::ElasticLoadBalancingV2::LoadBalancer")]).toEqual([[], []]);
  });

  test("it calls the controller and no follower, and the API's function names it", () => {
    const invoked = task.statements.filter(({ actions }) => actions.includes("lambda:InvokeFunction"));
    expect(invoked.flatMap(({ resources }) => resources)).toEqual([expect.stringContaining("LogControllerFunction")]);
    expect(task.settings.followers).toBeUndefined();
    const { Variables } = deployedFunction(template, "Api").Properties.Environment;
    expect(Variables.CAIRNLOG_BOOTSTRAP_SERVERS).toBe(gateway.bootstrapServers);
  });

  test("adding it keeps every resource of the log, which has nothing billed by the hour without it", () => {
    const [before, after] = [synthesize(), template].map((each) => each.toJSON().Resources);
    expect(Object.keys(after)).toEqual(expect.arrayContaining(Object.keys(before)));
    expect(Object.values(before).filter(({ Type }) => /ECS|EC2|LoadBalancing/.test(Type))).toEqual([]);
  });
});

test("its default port opens HTTP and every broker's port, and its props reach the service", () => {
  const { inbound, service, task } = withGateway(
    (stack) => ({
      vpc: vpcIn(stack, { isPublic: true }),
      spot: true,
      desiredCount: 3,
      cpu: 1_024,
      commitWindow: Duration.seconds(1),
    }),
    (gateway, stack) =>
      gateway.connections.allowDefaultPortFrom(SecurityGroup.fromSecurityGroupId(stack, "App", "sg-1")),
  );
  expect(inbound).toMatchObject([{ FromPort: 9091, ToPort: 9094, SourceSecurityGroupId: "sg-1" }]);
  expect(service).toMatchObject({ DesiredCount: 3, CapacityProviderStrategy: [{ CapacityProvider: "FARGATE_SPOT" }] });
  expect(service.NetworkConfiguration.AwsvpcConfiguration.AssignPublicIp).toBe("ENABLED");
  expect([task.Properties.Memory, task.gateway.commitWindowMs]).toEqual(["2048", 1_000]);
});

test("a client in another stack can be let in, and consume there too, with no cycle", () => {
  const stack = newStack();
  const log = new Cairnlog(stack, "Log");
  log.addTopic("orders");
  const gateway = log.addGateway({ vpc: vpcIn(stack) });
  const other = new Stack(stack.node.scope, "Billing");
  new SecurityGroup(other, "App", { vpc: vpcIn(other) }).connections.allowToDefaultPort(gateway);
  log.addConsumer(newHandler(other), { topics: ["orders"], group: "billing" });

  Template.fromStack(other).hasResourceProperties("AWS::EC2::SecurityGroupIngress", { FromPort: 9091, ToPort: 9094 });
  Template.fromStack(stack).resourceCountIs("AWS::EC2::SecurityGroupIngress", 0);
  expect([stack.dependencies, other.dependencies]).toEqual([[], [stack]]);
});

test("a public one speaks only TLS, and only the load balancer reaches its tasks", () => {
  const { gateway, template, inbound, task } = withGateway(
    (stack) => ({ public: true, domain: domainIn(stack, "kafka") }),
    (gateway) => gateway.connections.allowDefaultPortFrom(Peer.ipv4("203.0.113.0/24")),
  );
  const listeners = resourcesOf(template, "AWS::ElasticLoadBalancingV2::Listener");
  expect(listeners.map(({ Properties }) => `${Properties.Protocol} ${Properties.Port}`)).toEqual(
    [9091, 9092, 9093, 9094].map((port) => `TLS ${port}`),
  );
  const sources = inbound.map(
    ({ GroupId, CidrIp, SourceSecurityGroupId }) => `${CidrIp ?? SourceSecurityGroupId} to ${GroupId}`,
  );
  expect([...new Set(sources)].sort()).toEqual([
    expect.stringMatching(/^203.0.113.0\/24 to <LogGatewayLoadBalancerGroup/),
    expect.stringMatching(/^<LogGatewayLoadBalancerGroup.* to <LogGatewayServiceSecurityGroup/),
  ]);
  expect([gateway.url, task.gateway.advertisedHost]).toEqual(["https://kafka.example.com:9091", "kafka.example.com"]);
});

test.each([
  [{}, () => ({ public: true }), "A public gateway needs TLS"],
  [{}, () => ({ public: true, domain: { name: "kafka.example.com" } }), "needs a name and a certificate"],
  [{ iamOnly: true }, (stack) => ({ public: true, domain: domainIn(stack, "k") }), "which iamOnly rules out"],
  [{ brokers: 5 }, (stack) => ({ domain: domainIn(stack, "k") }), "at most 4 brokers"],
  [{}, () => ({ commitWindow: Duration.seconds(6) }), "from 0 to 5000, not 6000"],
  [{}, () => ({ memoryLimitMiB: 512 }), "at least 1024"],
  [{}, () => ({ vpc: undefined }), "needs a vpc"],
])("a gateway that would be unsafe or fail is refused: %j %#", (logProps, propsIn, message) => {
  const stack = newStack();
  const log = new Cairnlog(stack, "Log", logProps);
  expect(() => log.addGateway({ vpc: vpcIn(stack), ...propsIn(stack) })).toThrow(message);
});
