import { Stack, Token } from "aws-cdk-lib";
import type { IKey } from "aws-cdk-lib/aws-kms";
import type { IBucket } from "aws-cdk-lib/aws-s3";
import type { Construct } from "constructs";
import type { BrokerLocation } from "../shared/lambda/settings.ts";
import { createBucket, createExpressBucket } from "./buckets.ts";
import { checkWhole, type Options } from "./options.ts";
import type { BrokerProps } from "./props.ts";

export type BrokerStorage = Readonly<{
  location: BrokerLocation;
  bucketArn: string;
  /** A directory bucket is granted by sessions, and as a whole. */
  express: boolean;
  encryptionKey: IKey | undefined;
}>;

/** Every broker is listed in each function's 4 KB of environment, and in its role's 10 KB of policy. */
const brokersMax = 9;

const zoneIdPattern = /^[a-z0-9]+(-[a-z0-9]+)*-az\d+$/;
const directoryBucketPattern = /--(?<zoneId>[a-z0-9-]+?)--x-s3$/;

const defaultPrefix = (id: number) => `brokers/${id}/`;

export function createBrokers(scope: Construct, options: Options): BrokerStorage[] {
  const { region } = Stack.of(scope);
  let shared: IBucket | undefined;

  function own(id: number, bucket: Pick<IBucket, "bucketName" | "bucketArn">, domain: string, express = false) {
    const location = { id, domain, remote: false, bucket: bucket.bucketName, prefix: defaultPrefix(id), region };
    return { location, bucketArn: bucket.bucketArn, express, encryptionKey: options.encryptionKey };
  }

  function create(broker: BrokerProps): BrokerStorage {
    const { id } = broker;
    switch (broker.storage) {
      case undefined:
      case "shared":
        shared ??= createBucket(scope, "Bucket", options);
        return own(id, shared, "shared");
      case "bucket":
        return own(id, createBucket(scope, `Broker${id}Bucket`, options), `bucket-${id}`);
      case "express": {
        const { zoneId } = broker;
        if (!zoneIdPattern.test(zoneId)) {
          throw new Error(`Broker ${id} needs a zone's id, such as "use1-az4", not ${JSON.stringify(zoneId)}`);
        }
        // With the zone in its id, a move leaves the old bucket in place until the layout has been checked.
        const bucket = createExpressBucket(scope, `Broker${id}Express-${zoneId}`, zoneId, options);
        return own(id, { bucketName: bucket.ref, bucketArn: bucket.attrArn }, zoneId, true);
      }
      case "existing":
        return existing(Stack.of(scope), broker);
      default:
        throw new Error(`Broker ${id}'s storage must be "shared", "bucket", "express" or "existing"`);
    }
  }

  const brokers = listOf(options.brokers).map(create);
  checkApart(brokers.map((broker) => broker.location));
  return brokers;
}

function listOf(brokers: Options["brokers"]): BrokerProps[] {
  checkWhole("The number of brokers", typeof brokers === "number" ? brokers : brokers.length, 1, brokersMax);
  if (typeof brokers === "number") return Array.from({ length: brokers }, (_, index) => ({ id: index + 1 }));
  const seen = new Set<number>();
  for (const { id } of brokers) {
    checkWhole("A broker's id", id, 1, 999);
    if (seen.has(id)) throw new Error(`Broker ${id} is listed twice`);
    seen.add(id);
  }
  return brokers.toSorted((one, other) => one.id - other.id);
}

function existing(stack: Stack, broker: Extract<BrokerProps, { storage: "existing" }>): BrokerStorage {
  const { id, bucket, prefix = defaultPrefix(id), region = bucket.env.region } = broker;
  if (!/^([\w.-]+\/)*$/.test(prefix)) {
    throw new Error(`Broker ${id}'s prefix must be empty or folders such as "logs/a/", not ${JSON.stringify(prefix)}`);
  }
  const remote = region !== stack.region;
  if (remote && Token.isUnresolved(stack.region)) {
    throw new Error(`Broker ${id} names a Region, so the stack needs env.region to tell whether it is the same`);
  }
  const zoneId = directoryBucketPattern.exec(bucket.bucketName)?.groups?.zoneId;
  const bucketArn = zoneId
    ? stack.formatArn({ service: "s3express", region, resource: "bucket", resourceName: bucket.bucketName })
    : bucket.bucketArn;
  const domain = remote ? region : (zoneId ?? bucket.bucketName);
  const location = { id, domain, remote, bucket: bucket.bucketName, prefix, region };
  return { location, bucketArn, express: zoneId !== undefined, encryptionKey: bucket.encryptionKey };
}

/** Two brokers under one root would be one copy counted twice, and would collect each other's objects. */
function checkApart(locations: readonly BrokerLocation[]): void {
  for (const outer of locations) {
    const inner = locations.find(
      (other) => other !== outer && other.bucket === outer.bucket && other.prefix.startsWith(outer.prefix),
    );
    if (inner)
      throw new Error(`Brokers ${outer.id} and ${inner.id} overlap in one bucket: give them separate prefixes`);
  }
}
