import type { RemovalPolicy } from "aws-cdk-lib";
import type { ICertificate } from "aws-cdk-lib/aws-certificatemanager";
import type { ITable } from "aws-cdk-lib/aws-dynamodb";
import type { IVpc, SubnetSelection } from "aws-cdk-lib/aws-ec2";
import type { IKey } from "aws-cdk-lib/aws-kms";
import type { RetentionDays } from "aws-cdk-lib/aws-logs";
import type { IHostedZone } from "aws-cdk-lib/aws-route53";
import type { IBucket } from "aws-cdk-lib/aws-s3";
import type { ITopic } from "aws-cdk-lib/aws-sns";
import type { TopicConfig } from "../shared/protocol/topic.ts";

/** Where one broker keeps its replicas. Its `id`, a positive integer, names it for good. */
export type BrokerProps = Readonly<
  /** A prefix in the one bucket that such brokers share. They fail together. */
  | { id: number; storage?: "shared" }
  /** A bucket of its own. */
  | { id: number; storage: "bucket" }
  /** An S3 Express One Zone bucket of its own, in a zone given by id, such as `use1-az4`. */
  | { id: number; storage: "express"; zoneId: string }
  /** A bucket that you manage. `region` defaults to the bucket's own, and `prefix` to `brokers/<id>/`. */
  | { id: number; storage: "existing"; bucket: IBucket; region?: string; prefix?: string }
>;

export type Front = "httpApi" | "functionUrl";

/** A name of your own, served over TLS. */
export interface DomainProps {
  /** Such as `log.example.com`. */
  readonly name: string;

  /** For that name, in the stack's Region. */
  readonly certificate: ICertificate;

  /**
   * Gets an alias record for the name.
   * @default - you point the name at the address yourself
   */
  readonly hostedZone?: IHostedZone;
}

export interface CairnlogProps {
  /**
   * The brokers, or how many prefixes of one bucket to use as brokers. A deploy that drops or moves a broker while it
   * holds replicas is stopped.
   * @default 3
   */
  readonly brokers?: number | readonly BrokerProps[];

  /**
   * What receives requests.
   * @default "httpApi"
   */
  readonly front?: Front;

  /**
   * The HTTP API's throttle. It allows bursts of twice as many, which must be within the account's quota. A Function
   * URL has no throttle: see `apiConcurrency`.
   * @default - 1000, with bursts of 1250
   */
  readonly requestsPerSecond?: number;

  /**
   * Reserves, and limits, the concurrency of each entry's function.
   * @default - none, since a new account has none to reserve
   */
  readonly apiConcurrency?: number;

  /**
   * Reserves, and limits, the concurrency of the controller, so that other functions cannot crowd out sealing and repair.
   * @default - none
   */
  readonly controllerConcurrency?: number;

  /**
   * The same for the push function, which takes one for each partition that it is delivering.
   * @default - none
   */
  readonly pushConcurrency?: number;

  /**
   * Leaves out the API that takes keys. Every request must then be signed by a caller with a grant, and `url` is `iamUrl`.
   * @default false
   */
  readonly iamOnly?: boolean;

  /**
   * A custom domain for `url`. It needs the HTTP API front.
   * @default - the name that AWS gives
   */
  readonly domain?: DomainProps;

  /**
   * Runs the functions in this VPC. They must be able to reach S3, DynamoDB, SQS, Lambda and Secrets Manager from it.
   * @default - they run outside any VPC
   */
  readonly vpc?: IVpc;

  /**
   * The functions' subnets in `vpc`.
   * @default - the private ones
   */
  readonly vpcSubnets?: SubnetSelection;

  /**
   * The origins whose pages may call the API, such as `https://app.example.com`, or `*`.
   * @default - CORS is off
   */
  readonly corsOrigins?: readonly string[];

  /**
   * Runs the follower role in the leader's process, which saves a function call for each follower of each produce.
   * @default false
   */
  readonly directReplication?: boolean;

  /**
   * Encrypts the table, the buckets made here, the queues and the admin key. After changing or removing it, keep the
   * earlier key enabled: objects are not encrypted again.
   * @default - keys that AWS manages
   */
  readonly encryptionKey?: IKey;

  /**
   * Each function's memory in MiB, at least 1024: segments of 64 MiB are built in memory. The controller, which builds
   * several at once, gets 2048 if that is more.
   * @default 1024
   */
  readonly memorySize?: number;

  /**
   * How long CloudWatch keeps the functions' logs and the access log.
   * @default RetentionDays.ONE_MONTH
   */
  readonly logRetention?: RetentionDays;

  /**
   * What becomes of the table, buckets, queues, admin key and logs when they leave the stack. `DESTROY` also turns off
   * the table's deletion protection and empties the buckets.
   * @default RemovalPolicy.RETAIN
   */
  readonly removalPolicy?: RemovalPolicy;

  /**
   * A table to run on, such as one restored from a backup, in place of the construct's own. Import it with its stream.
   * @default - a new table
   */
  readonly table?: ITable;

  /**
   * Whether to create the alarms.
   * @default true
   */
  readonly alarms?: boolean;

  /**
   * Told when an alarm fires and when it clears.
   * @default - the alarms have no action
   */
  readonly alarmTopic?: ITopic;

  /**
   * Whether to create a CloudWatch dashboard, which AWS bills by the month.
   * @default false
   */
  readonly dashboard?: boolean;
}

export interface TopicProps {
  /**
   * The least number of partitions. A topic that has more keeps them.
   * @default 1
   */
  readonly partitions?: number;

  /**
   * Fixed once the topic exists; reassign its partitions to change their replicas.
   * @default - 3, or the number of brokers if that is less
   */
  readonly replicationFactor?: number;

  /**
   * Settings under Kafka's names. One that is taken out of here returns to its default.
   * @default - the defaults
   */
  readonly config?: Partial<TopicConfig>;

  /**
   * `DESTROY` deletes the topic and its records when it leaves the stack.
   * @default RemovalPolicy.RETAIN
   */
  readonly removalPolicy?: RemovalPolicy;
}

export interface ConsumerProps {
  /** The topics to deliver. */
  readonly topics: readonly string[];

  /** The consumer group that records the progress. Each consumer needs its own. */
  readonly group: string;

  /**
   * The most records in one event.
   * @default 100
   */
  readonly batchSize?: number;

  /**
   * Where a new group begins.
   * @default "earliest"
   */
  readonly startingPosition?: "earliest" | "latest";

  /**
   * How often a failing record is tried again before it goes to `deadLetterTopic`.
   * @default 3
   */
  readonly retryAttempts?: number;

  /**
   * Takes the records that keep failing.
   * @default - their partition waits, and the group shows why
   */
  readonly deadLetterTopic?: string;

  /**
   * Whether an event's header bytes run from 0 to 255, or from -128 to 127 as Amazon MSK's do. AWS's event types for
   * Go, .NET, Rust and Java are made for `"signed"`.
   * @default "unsigned"
   */
  readonly headerBytes?: "unsigned" | "signed";

  /**
   * The handler may return a list of records for these topics. They are committed in one transaction with its offset,
   * so each input yields its output exactly once.
   * @default - the return value is ignored
   */
  readonly outputTopics?: readonly string[];

  /**
   * `read_uncommitted` also delivers the records of open and aborted transactions.
   * @default "read_committed"
   */
  readonly isolation?: "read_committed" | "read_uncommitted";
}
