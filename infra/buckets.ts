import { RemovalPolicy } from "aws-cdk-lib";
import { BlockPublicAccess, Bucket, BucketEncryption } from "aws-cdk-lib/aws-s3";
import { CfnBucketPolicy, CfnDirectoryBucket } from "aws-cdk-lib/aws-s3express";
import type { Construct } from "constructs";
import type { Options } from "./options.ts";

/** Unversioned: objects are immutable, and versions would keep what retention and compaction delete. */
export function createBucket(
  scope: Construct,
  id: string,
  { encryptionKey, removalPolicy }: Pick<Options, "encryptionKey" | "removalPolicy">,
): Bucket {
  return new Bucket(scope, id, {
    blockPublicAccess: BlockPublicAccess.BLOCK_ALL,
    enforceSSL: true,
    minimumTLSVersion: 1.2,
    removalPolicy,
    autoDeleteObjects: removalPolicy === RemovalPolicy.DESTROY,
    ...(encryptionKey
      ? { encryption: BucketEncryption.KMS, encryptionKey, bucketKeyEnabled: true }
      : { encryption: BucketEncryption.S3_MANAGED }),
  });
}

/** A directory bucket can never be made public. */
export function createExpressBucket(
  scope: Construct,
  id: string,
  zoneId: string,
  { encryptionKey, removalPolicy }: Options,
): CfnDirectoryBucket {
  const serverSideEncryptionByDefault = encryptionKey
    ? { sseAlgorithm: "aws:kms", kmsMasterKeyId: encryptionKey.keyArn }
    : { sseAlgorithm: "AES256" };
  const bucket = new CfnDirectoryBucket(scope, id, {
    dataRedundancy: "SingleAvailabilityZone",
    locationName: zoneId,
    bucketEncryption: {
      serverSideEncryptionConfiguration: [{ serverSideEncryptionByDefault, bucketKeyEnabled: true }],
    },
  });
  bucket.applyRemovalPolicy(removalPolicy);
  const tlsOnly = {
    Effect: "Deny",
    Principal: { AWS: "*" },
    Action: "s3express:*",
    Resource: bucket.attrArn,
    Condition: { Bool: { "aws:SecureTransport": "false" } },
  };
  new CfnBucketPolicy(scope, `${id}Policy`, {
    bucket: bucket.ref,
    policyDocument: { Version: "2012-10-17", Statement: [tlsOnly] },
  });
  return bucket;
}
