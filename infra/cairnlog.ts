import { Stack } from "aws-cdk-lib";
import type { Alarm } from "aws-cdk-lib/aws-cloudwatch";
import type { ITable } from "aws-cdk-lib/aws-dynamodb";
import { SecurityGroup } from "aws-cdk-lib/aws-ec2";
import type { Grant, IGrantable } from "aws-cdk-lib/aws-iam";
import type { IFunction } from "aws-cdk-lib/aws-lambda";
import type { ISecret, Secret } from "aws-cdk-lib/aws-secretsmanager";
import type { IQueue } from "aws-cdk-lib/aws-sqs";
import { Construct } from "constructs";
import { bootstrapServersVariable } from "../shared/lambda/settings.ts";
import { administrator, type Scope } from "../shared/protocol/scopes.ts";
import { acknowledgeFindings } from "./acknowledgements.ts";
import { createAlarms } from "./alarms.ts";
import { type Api, arnOf, createAdminKey, createApi } from "./api.ts";
import { LogDashboard } from "./dashboard.ts";
import { declare, topicDeclaration } from "./declarations.ts";
import { FargateGateway } from "./gateway/gateway.ts";
import type { Gateway, GatewayProps } from "./gateway/props.ts";
import { declareGrant, scopeOf } from "./grants.ts";
import { optionsOf } from "./options.ts";
import { addOutput, pathInStack } from "./outputs.ts";
import type { CairnlogProps, ConsumerProps, TopicProps } from "./props.ts";
import { Push } from "./push.ts";
import { createQueues, type Queues } from "./queues.ts";
import { createController, createFollowers, createWorker } from "./replication.ts";
import { type Deployment, RoleFunction } from "./role-function.ts";
import { createStores } from "./stores.ts";
import { TopicNames } from "./topic-names.ts";

/** A replicated log on Lambda, S3 and DynamoDB. */
export class Cairnlog extends Construct {
  /** The API for callers with a key. With `iamOnly` there is none, and this is `iamUrl`. */
  readonly url: string;
  /** The secret's whole text is the admin key. */
  readonly adminKey: ISecret;
  readonly table: ITable;
  /** The `acks=0` requests that could not be written within an hour. */
  readonly deadLetterQueue: IQueue;
  readonly alarms: readonly Alarm[];

  readonly #deployment: Deployment;
  readonly #queues: Queues;
  readonly #deployer: RoleFunction;
  readonly #layout: Construct;
  readonly #topics = new Construct(this, "Topics");
  readonly #topicNames = new TopicNames(this);
  readonly #adminKey: Secret;
  readonly #apis: Api[] = [];
  readonly #dashboard: LogDashboard | undefined;
  #iamApi: Api | undefined;
  #push: Push | undefined;
  #gateway: Gateway | undefined;

  constructor(scope: Construct, id: string, props: CairnlogProps = {}) {
    super(scope, id);
    const stack = Stack.of(this);
    const options = optionsOf(props);
    const logName = [stack.stackName, ...pathInStack(this)].join("/");
    const stores = createStores(this, options);
    const brokers = stores.brokers.map((broker) => broker.location);
    this.table = stores.table;
    const adminKey = createAdminKey(this, options);
    this.adminKey = adminKey;
    this.#adminKey = adminKey;
    this.#queues = createQueues(this, options);
    this.deadLetterQueue = this.#queues.deadLetters;
    this.alarms = options.alarms ? createAlarms(this, logName, this.#queues, options) : [];
    this.#dashboard = options.dashboard ? new LogDashboard(this, logName, this.#queues) : undefined;

    const { vpc, vpcSubnets } = options;
    const network = vpc && { vpc, vpcSubnets, securityGroups: [new SecurityGroup(this, "FunctionsGroup", { vpc })] };
    const alone: Deployment = { logName, options, stores, peers: {}, network };
    this.#deployer = new RoleFunction(this, "Deploy", "deploy", alone);
    this.#layout = declare(this, "Layout", this.#deployer, {
      kind: "layout",
      tableName: this.table.tableName,
      brokers,
    });

    const followers = options.directReplication
      ? undefined
      : new Map([...createFollowers(this, alone)].map(([broker, made]) => [broker, this.#adopt(made).function]));
    const controller = this.#adopt(createController(this, { ...alone, peers: { followers } }));
    this.#deployment = { ...alone, peers: { followers, controller: controller.function } };
    this.#adopt(createWorker(this, this.#deployment, this.#queues));
    this.url = (options.iamOnly ? this.#iamEntry() : this.#addApi("Api", adminKey)).url;

    acknowledgeFindings(this);
    addOutput(this, "Url", this.url);
    addOutput(this, "AdminKeySecretArn", arnOf(adminKey));
    addOutput(this, "DeadLetterQueueArn", this.deadLetterQueue.queueArn);
    addOutput(this, "TableName", this.table.tableName);
    addOutput(this, "Brokers", stack.toJsonString(brokers));
    addOutput(this, "QueueUrl", this.#queues.requests.queueUrl);
    addOutput(this, "Controller", controller.function.functionName);
  }

  /** The API for callers that sign their requests. It is deployed only once this or a grant is used. */
  get iamUrl(): string {
    return this.#iamEntry().url;
  }

  /** Creates a topic at deployment, or brings one of that name into line. */
  addTopic(name: string, props: TopicProps = {}): void {
    declare(this.#topics, name, this.#deployer, topicDeclaration(name, props, this.#deployment.stores.brokers.length));
    this.#topicNames.declare(name);
  }

  /** Delivers records to `handler`, in order for each partition, as Lambda's Kafka event. */
  addConsumer(handler: IFunction, props: ConsumerProps): void {
    this.#push ??= this.#adopt(new Push(this, this.#deployment, this.#deployer));
    this.#push.attach(handler, props).node.addDependency(this.#topics);
    const { group, topics, deadLetterTopic, outputTopics = [] } = props;
    this.#topicNames.use(`The consumer ${group}`, ...topics, deadLetterTopic, ...outputTopics);
  }

  /** Runs a gateway on Fargate, for Kafka clients and cheap small writes. Unlike the rest, it is billed by the hour. */
  addGateway(props: GatewayProps): Gateway {
    if (this.#gateway) throw new Error("A log has one gateway; for more tasks, set its desiredCount");
    const gateway = new FargateGateway(
      this,
      { deployment: this.#deployment, queues: this.#queues, adminKey: this.#adminKey },
      props,
    );
    this.#gateway = gateway;
    // As with a function: the layout is checked first, and no topic is placed on a broker that the tasks do not know.
    gateway.service.taskDefinition.taskRole.node.addDependency(this.#layout);
    this.#topics.node.addDependency(gateway.service);
    for (const api of this.#apis) this.#announceGateway(api);
    addOutput(this, "BootstrapServers", gateway.bootstrapServers);
    addOutput(this, "GatewayUrl", gateway.url);
    return gateway;
  }

  /** Lets `grantee` produce to `topic` through `iamUrl`. A name ending in `*` covers all that begin so. */
  grantProduce(grantee: IGrantable, topic: string): Grant {
    this.#topicNames.use("grantProduce", topic);
    return this.#grant(grantee, [scopeOf("produce", "topic", topic)]);
  }

  /** Lets `grantee` fetch from `topic` through `iamUrl`, and do so as a member of `group`. Names may end in `*`. */
  grantConsume(grantee: IGrantable, topic: string, group?: string): Grant {
    this.#topicNames.use("grantConsume", topic);
    const asMember = group === undefined ? [] : [scopeOf("consume", "group", group)];
    return this.#grant(grantee, [scopeOf("consume", "topic", topic), ...asMember]);
  }

  /** Lets `grantee` do everything through `iamUrl` that the admin key can. */
  grantAdmin(grantee: IGrantable): Grant {
    return this.#grant(grantee, administrator.scopes);
  }

  #grant(grantee: IGrantable, scopes: readonly Scope[]): Grant {
    declareGrant(this.#deployer, grantee, scopes);
    return this.#iamEntry().admit(grantee);
  }

  #iamEntry(): Api {
    if (this.#iamApi) return this.#iamApi;
    this.#iamApi = this.#addApi("IamApi");
    addOutput(this, "IamUrl", this.#iamApi.url);
    return this.#iamApi;
  }

  #addApi(id: string, adminKey?: Secret): Api {
    const api = createApi(this, id, this.#deployment, this.#queues, adminKey);
    this.#adopt(api.handler);
    this.#apis.push(api);
    this.#announceGateway(api);
    return api;
  }

  #announceGateway({ handler }: Api): void {
    if (this.#gateway) handler.function.addEnvironment(bootstrapServersVariable, this.#gateway.bootstrapServers);
  }

  /**
   * Neither a function nor its policy changes before the layout has been checked, or it could lose a broker. No topic
   * is placed on a new broker before every function knows of it.
   */
  #adopt<Made extends RoleFunction>(made: Made): Made {
    made.role.node.addDependency(this.#layout);
    this.#topics.node.addDependency(made.function);
    this.#dashboard?.watch(made.node.id, made.function);
    return made;
  }
}
