import { join } from "node:path";
import { FileSystem, RemovalPolicy, Validations } from "aws-cdk-lib";
import type { Role } from "aws-cdk-lib/aws-iam";
import { LogGroup } from "aws-cdk-lib/aws-logs";
import { BucketDeployment, Source } from "aws-cdk-lib/aws-s3-deployment";
import { Construct } from "constructs";
import { allow } from "../access.ts";
import { createBucket } from "../buckets.ts";
import { functionsDirectory } from "../function-code.ts";
import type { Options } from "../options.ts";

/**
 * The gateway's bundle, in a bucket of the stack's. A task fetches it at every start, which may be long after the
 * CDK's own assets have been cleaned up. Each version has its own folder, so a rollback finds the old one.
 */
export class GatewayCode extends Construct {
  readonly url: string;

  constructor(scope: Construct, reader: Role, options: Options) {
    super(scope, "Code");
    const directory = join(functionsDirectory, "gateway");
    const folder = `${FileSystem.fingerprint(directory)}/`;
    const bucket = createBucket(this, "Bucket", { removalPolicy: RemovalPolicy.DESTROY });
    const upload = new BucketDeployment(this, "Upload", {
      sources: [Source.asset(directory)],
      destinationBucket: bucket,
      destinationKeyPrefix: folder,
      prune: false,
      logGroup: new LogGroup(this, "Logs", { retention: options.logRetention, removalPolicy: RemovalPolicy.DESTROY }),
    });
    const reason = "This is the CDK's own function for uploads, with the role and the runtime that the CDK gives it.";
    for (const rule of ["IAM4", "IAM5", "L1"]) {
      Validations.of(upload.handlerRole.node.scope ?? upload).acknowledge({ id: `AwsSolutions-${rule}`, reason });
    }
    allow(reader, ["s3:GetObject"], [bucket.arnForObjects("*")]);
    allow(reader, ["s3:ListBucket"], [bucket.bucketArn]);
    this.url = bucket.s3UrlForObject(folder);
  }
}
