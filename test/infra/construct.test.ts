import { readFileSync } from "node:fs";
import { RemovalPolicy, Stack } from "aws-cdk-lib";
import { Match, Template } from "aws-cdk-lib/assertions";
import { Table } from "aws-cdk-lib/aws-dynamodb";
import { AccountRootPrincipal } from "aws-cdk-lib/aws-iam";
import { Bucket } from "aws-cdk-lib/aws-s3";
import { Topic } from "aws-cdk-lib/aws-sns";
import { describe, expect, test, vi } from "vitest";
import { Cairnlog } from "../../infra/index.ts";
import { deployedFunction, home, newHandler, newStack, resourcesOf, synthesize } from "./synth.ts";

// Slow, and done by test:templates.
vi.stubEnv("CDK_VALIDATION", "false");

const idsOf = (template: Template, type: string) => Object.keys(template.findResources(type));

describe("with no props", () => {
  const template = synthesize();

  test("what holds data keeps its logical id, and outlives the stack", () => {
    const types = ["AWS::DynamoDB::Table", "AWS::S3::Bucket", "AWS::SQS::Queue", "AWS::SecretsManager::Secret"];
    const stateful = types.flatMap((type) => resourcesOf(template, type));
    expect(stateful.map(({ id }) => id)).toEqual([
      "LogTable81E80B89",
      "LogBucketD7408CB8",
      "LogDeadLetters79ECE495",
      "LogQueue90B2E8A8",
      "LogAdminKey7C16E4D5",
    ]);
    for (const resource of stateful) {
      expect([resource.DeletionPolicy, resource.UpdateReplacePolicy]).toEqual(["Retain", "Retain"]);
    }
  });

  test("the table keeps its keys, can be restored, and cannot be deleted by mistake", () => {
    template.hasResourceProperties("AWS::DynamoDB::Table", {
      TableName: Match.absent(),
      KeySchema: [
        { AttributeName: "pk", KeyType: "HASH" },
        { AttributeName: "sk", KeyType: "RANGE" },
      ],
      BillingMode: "PAY_PER_REQUEST",
      PointInTimeRecoverySpecification: { PointInTimeRecoveryEnabled: true },
      DeletionProtectionEnabled: true,
    });
  });

  test("the bucket is private, and it and the queues refuse calls without TLS", () => {
    const [bucket] = resourcesOf(template, "AWS::S3::Bucket");
    expect(Object.values(bucket.Properties.PublicAccessBlockConfiguration)).toEqual([true, true, true, true]);
    const policies = [
      ...resourcesOf(template, "AWS::S3::BucketPolicy"),
      ...resourcesOf(template, "AWS::SQS::QueuePolicy"),
    ];
    expect(policies).toHaveLength(3);
    for (const { Properties } of policies) {
      const tlsOnly = { Effect: "Deny", Condition: { Bool: { "aws:SecureTransport": "false" } } };
      expect(Properties.PolicyDocument.Statement).toContainEqual(expect.objectContaining(tlsOnly));
    }
  });

  test("the API is throttled, has no CORS, and is the only entry", () => {
    template.resourceCountIs("AWS::ApiGatewayV2::Api", 1);
    template.resourceCountIs("AWS::Lambda::Url", 0);
    const DefaultRouteSettings = { ThrottlingRateLimit: 1_000, ThrottlingBurstLimit: 1_250 };
    template.hasResourceProperties("AWS::ApiGatewayV2::Stage", { DefaultRouteSettings });
    expect(deployedFunction(template, "Api").settings.corsOrigins).toBeUndefined();
  });

  test("the access log is a vended log, whose name no earlier deploy can hold", () => {
    const [api] = idsOf(template, "AWS::ApiGatewayV2::Api");
    const [stage] = resourcesOf(template, "AWS::ApiGatewayV2::Stage");
    const { DestinationArn } = stage.Properties.AccessLogSettings;
    expect(
      resourcesOf(template, "AWS::Logs::LogGroup").find(({ id }) => DestinationArn === `<${id}.Arn>`),
    ).toMatchObject({
      // A stack of release 0.1.0 has an unnamed LogApiAccessLog, which leaves it under its own removal policy.
      id: expect.stringMatching(/^LogApiVendedAccessLog/),
      Properties: { LogGroupName: `/aws/vendedlogs/cairnlog/Shop/<${api}>` },
      DeletionPolicy: "RetainExceptOnCreate",
    });
  });

  test("functions run on arm64, and reserve no concurrency", () => {
    template.resourceCountIs("AWS::Lambda::Function", 7);
    const expected = { Architectures: ["arm64"], Runtime: "nodejs24.x", ReservedConcurrentExecutions: Match.absent() };
    template.allResourcesProperties("AWS::Lambda::Function", expected);
  });

  test("no function or policy changes before the layout has been checked", () => {
    const [layout] = idsOf(template, "Custom::CairnlogLayout");
    const others = resourcesOf(template, "AWS::IAM::Policy").filter(({ id }) =>
      /^Log(?!Deploy).*DefaultPolicy/.test(id),
    );
    expect(others).toHaveLength(6);
    for (const policy of others) {
      expect(policy.DependsOn).toContain(layout);
      expect(deployedFunction(template, /^Log(\w+)Role/.exec(policy.id)?.[1] as string).DependsOn).toContain(policy.id);
    }
  });

  test("queued requests are received ten at a time, and tried for an hour", () => {
    const [{ Properties }] = resourcesOf(template, "AWS::SQS::Queue").filter(({ id }) => id.startsWith("LogQueue"));
    expect(Properties.VisibilityTimeout * Properties.RedrivePolicy.maxReceiveCount).toBe(3_600);
    const FunctionName = { Ref: deployedFunction(template, "Worker").id };
    template.hasResourceProperties("AWS::Lambda::EventSourceMapping", { FunctionName, BatchSize: 10 });
  });

  test("each alarm has a runbook entry", () => {
    const runbook = readFileSync(new URL("../../docs/operations.md", import.meta.url), "utf8");
    const alarms = resourcesOf(template, "AWS::CloudWatch::Alarm");
    expect(alarms).toHaveLength(9);
    for (const { Properties } of alarms) {
      expect(runbook).toContain(`### ${/Runbook: "(\w+)"/.exec(Properties.AlarmDescription)?.[1]}\n`);
      expect(Properties.TreatMissingData).toBe(
        Properties.MetricName === "SweepsCompleted" ? "breaching" : "notBreaching",
      );
    }
  });
});

test("brokers of every kind keep their buckets' logical ids, and say what they fail with", () => {
  const stack = newStack({ env: home });
  const far = Bucket.fromBucketAttributes(stack, "Far", { bucketName: "far-logs", region: "us-west-2" });
  new Cairnlog(stack, "Log", {
    brokers: [
      { id: 4, storage: "existing", bucket: far, prefix: "shop/" },
      { id: 1 },
      { id: 2, storage: "bucket" },
      { id: 3, storage: "express", zoneId: "use1-az4" },
    ],
  });
  const template = Template.fromStack(stack);
  const buckets = [...idsOf(template, "AWS::S3::Bucket"), ...idsOf(template, "AWS::S3Express::DirectoryBucket")];
  expect(buckets).toEqual(["LogBucketD7408CB8", "LogBroker2Bucket9C38B15E", "LogBroker3Expressuse1az442EBE1DC"]);
  expect(deployedFunction(template, "Api").settings.brokers).toMatchObject([
    { id: 1, domain: "shared", remote: false, prefix: "brokers/1/" },
    { id: 2, domain: "bucket-2", remote: false },
    { id: 3, domain: "use1-az4", remote: false },
    { id: 4, domain: "us-west-2", remote: true, bucket: "far-logs", prefix: "shop/", region: "us-west-2" },
  ]);

  const sessionsOf = (name: string) =>
    deployedFunction(template, name)
      .statements.filter(({ actions }) => actions.includes("s3express:CreateSession"))
      .map(({ Condition }) => Condition?.StringEquals["s3express:SessionMode"] ?? "any");
  expect(sessionsOf("Follower1")).toEqual(["ReadOnly"]);
  expect(sessionsOf("Follower3")).toContain("any");
});

test("a throttle that is asked for allows bursts of twice as many", () => {
  const DefaultRouteSettings = { ThrottlingRateLimit: 2_000, ThrottlingBurstLimit: 4_000 };
  synthesize({ requestsPerSecond: 2_000 }).hasResourceProperties("AWS::ApiGatewayV2::Stage", { DefaultRouteSettings });
});

test("two logs fit in one stack, and share no output or metric", () => {
  const template = synthesize({}, (_log, stack) => {
    const alarmTopic = new Topic(stack, "Pager");
    new Cairnlog(stack, "Audit-Log", { directReplication: true, dashboard: true, alarmTopic });
  });
  template.resourceCountIs("AWS::DynamoDB::Table", 2);
  template.resourceCountIs("AWS::Lambda::Function", 7 + 4);
  template.resourcePropertiesCountIs("AWS::CloudWatch::Alarm", { AlarmActions: Match.anyValue() }, 9);
  expect(Object.keys(template.findOutputs("*"))).toEqual(
    expect.arrayContaining(["LogCairnlogUrl", "AuditLogCairnlogUrl"]),
  );
  const sweeps = resourcesOf(template, "AWS::CloudWatch::Alarm").filter(({ id }) => id.includes("SweepStopped"));
  expect(sweeps.map(({ Properties }) => Properties.Dimensions[0].Value)).toEqual(["Shop/Log", "Shop/Audit-Log"]);
});

test("a handler in another stack can use the log's URL, be granted a topic and consume one, with no cycle", () => {
  const stack = newStack();
  const log = new Cairnlog(stack, "Log", { front: "functionUrl" });
  const other = new Stack(stack.node.scope, "Billing");
  const handler = newHandler(other).addEnvironment("LOG_URL", log.iamUrl);
  for (const _twice of [1, 2]) log.grantProduce(handler, "invoices-*");
  log.addConsumer(handler, { topics: ["orders"], group: "billing", headerBytes: "signed" });

  const template = Template.fromStack(other);
  expect([stack.dependencies, other.dependencies]).toEqual([[], [stack]]);
  template.resourceCountIs("Custom::CairnlogGrant", 1);
  expect(resourcesOf(template, "Custom::CairnlogConsumer").map(({ Properties }) => Properties.Declaration)).toEqual([
    expect.stringContaining('"headerBytes":"signed"'),
  ]);
  // The grantee may reach the function only through the URL, which is what vouches for who it is.
  const [granted] = resourcesOf(template, "AWS::IAM::Policy").filter(({ id }) => id.startsWith("Handler"));
  expect(granted.Properties.PolicyDocument.Statement).toMatchObject([
    { Action: "lambda:InvokeFunctionUrl" },
    { Action: "lambda:InvokeFunction", Condition: { Bool: { "lambda:InvokedViaFunctionUrl": "true" } } },
  ]);
  const own = Template.fromStack(stack);
  expect(resourcesOf(own, "AWS::Lambda::Url").map(({ Properties }) => Properties.AuthType)).toEqual([
    "NONE",
    "AWS_IAM",
  ]);
  expect(deployedFunction(own, "IamApi").settings.adminKeySecret).toBeUndefined();
});

test("a restored table takes the place of the construct's own", () => {
  const stack = newStack();
  const tableStreamArn = "arn:aws:dynamodb:us-east-1:111111111111:table/restored/stream/2026-01-01T00:00:00.000";
  const table = Table.fromTableAttributes(stack, "Restored", { tableName: "restored", tableStreamArn });
  new Cairnlog(stack, "Log", { table, removalPolicy: RemovalPolicy.DESTROY });
  const template = Template.fromStack(stack);
  template.resourceCountIs("AWS::DynamoDB::Table", 0);
  template.hasResourceProperties("AWS::Lambda::EventSourceMapping", { EventSourceArn: tableStreamArn });
  expect(deployedFunction(template, "Controller").settings.tableName).toBe("restored");
});

describe("a mistake is refused at synthesis", () => {
  const existing = (stack: Stack, id: number, more = {}) => {
    return { id, storage: "existing", bucket: Bucket.fromBucketName(stack, `Bucket${id}`, "logs"), ...more };
  };

  test.each([
    [() => ({ brokers: 0 }), /number of brokers must be a whole number from 1 to 9, not 0/],
    [() => ({ brokers: [{ id: 1 }, { id: 1 }] }), /Broker 1 is listed twice/],
    [() => ({ brokers: [{ id: 1.5 }] }), /broker's id must be a whole number/],
    [() => ({ brokers: [{ id: 1, storage: "disk" }] }), /storage must be "shared"/],
    [() => ({ brokers: [{ id: 1, storage: "express", zoneId: "us-east-1a" }] }), /needs a zone's id/],
    [(stack) => ({ brokers: [existing(stack, 1, { prefix: "a/*/" })] }), /prefix must be empty or folders/],
    [(stack) => ({ brokers: [existing(stack, 1, { prefix: "" }), existing(stack, 2)] }), /Brokers 1 and 2 overlap/],
    [(stack) => ({ brokers: [existing(stack, 1, { region: "us-west-2" })] }), /stack needs env.region/],
    [(stack) => ({ table: Table.fromTableName(stack, "Restored", "restored") }), /table needs a stream/],
    [() => ({ front: "url" }), /front must be/],
    [() => ({ front: "functionUrl", requestsPerSecond: 5 }), /needs the HTTP API front/],
    [() => ({ memorySize: 512 }), /memorySize must be a whole number of at least 1024/],
    [() => ({ corsOrigins: ["https://app.example.com/"] }), /corsOrigins takes/],
  ])("in the props: %#", (propsOf, message) => {
    const stack = newStack();
    expect(() => new Cairnlog(stack, "Log", propsOf(stack))).toThrow(message);
  });

  test("in a topic, a grant or a consumer", () => {
    const stack = newStack();
    const log = new Cairnlog(stack, "Log");
    const handler = newHandler(stack);
    expect(() => log.addTopic("a/b")).toThrow(/a\/b/);
    expect(() => log.addTopic(stack.region)).toThrow(/cannot be a token/);
    expect(() => log.addTopic("wide", { replicationFactor: 4 })).toThrow(/from 1 to 3, not 4/);
    expect(() => log.addTopic("odd", { config: { "retention.mz": 1 } })).toThrow(/retention\.mz/);
    expect(() => log.addTopic("strict", { config: { "min.insync.replicas": 4 } })).toThrow(/min\.insync\.replicas/);
    expect(() => log.grantProduce(handler, "a*b")).toThrow(/a\*b/);
    expect(() => log.grantProduce(new AccountRootPrincipal(), "orders")).toThrow(/Only an IAM role or user/);
    log.addConsumer(handler, { topics: ["orders"], group: "billing" });
    expect(() => log.addConsumer(handler, { topics: ["other"], group: "billing" })).toThrow(/Two consumers/);
    expect(() => log.addConsumer(handler, { topics: ["orders"], group: "go", headerBytes: "int8" })).toThrow(
      /headerBytes must be unsigned or signed/,
    );
    expect(() => log.addConsumer(handler, { topics: [], group: "none" })).toThrow(/number of topics/);
  });
});
