import { readdirSync, readFileSync } from "node:fs";
import { CloudFormation } from "@aws-sdk/client-cloudformation";
import { DynamoDB } from "@aws-sdk/client-dynamodb";
import { Lambda } from "@aws-sdk/client-lambda";
import { S3 } from "@aws-sdk/client-s3";
import { SecretsManager } from "@aws-sdk/client-secrets-manager";
import { SQS } from "@aws-sdk/client-sqs";
import { AwsClient } from "aws4fetch";
import { credentials, loopbackOrigin, region } from "./environment.ts";

if (!process.env.STACK_FRONT) throw new Error("Run these tests with `npm run test:stack`");

export const endpoint = loopbackOrigin(process.env.AWS_ENDPOINT_URL ?? "");
export const enforcesIam = process.env.STACK_ENFORCES_IAM === "true";

const config = { endpoint, region, credentials };
export const cloudFormation = new CloudFormation(config);
export const dynamoDb = new DynamoDB(config);
export const lambda = new Lambda(config);
export const s3 = new S3({ ...config, forcePathStyle: true });
export const secrets = new SecretsManager(config);
export const sqs = new SQS({ ...config, useQueueUrlAsEndpoint: false });

export async function invoke(FunctionName: string, event: unknown) {
  const { FunctionError, Payload } = await lambda.invoke({ FunctionName, Payload: JSON.stringify(event) });
  const text = Payload?.transformToString() || "null";
  if (FunctionError) throw new Error(`${FunctionName} failed: ${text}`);
  return JSON.parse(text);
}

/** `kill -9` for each running instance of a function of the emulator that this run started. Linux only. */
export function killInstances(functionName: string): number {
  const isInstance = (pid: string) => {
    try {
      const group = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ").at(-1)?.split(" ")[2];
      if (group !== process.env.STACK_EMULATOR_PID) return false;
      return readFileSync(`/proc/${pid}/environ`, "utf8").includes(`AWS_LAMBDA_FUNCTION_NAME=${functionName}\0`);
    } catch {
      return false;
    }
  };
  const pids = readdirSync("/proc").filter((name) => /^\d+$/.test(name) && isInstance(name));
  for (const pid of pids) process.kill(Number(pid), "SIGKILL");
  return pids.length;
}

export async function deleteObjects(Bucket: string, Prefix = ""): Promise<number> {
  for (let deleted = 0; ; ) {
    const { Contents = [] } = await s3.listObjectsV2({ Bucket, Prefix });
    if (Contents.length === 0) return deleted;
    await s3.deleteObjects({ Bucket, Delete: { Objects: Contents.map(({ Key }) => ({ Key })) } });
    deleted += Contents.length;
  }
}

/** The lines in a log group that hold `word`. */
export async function logLines(logGroupName: string, word = ""): Promise<string[]> {
  const logs = new AwsClient({ ...credentials, region, service: "logs" });
  const headers = { "content-type": "application/x-amz-json-1.1", "x-amz-target": "Logs_20140328.FilterLogEvents" };
  const lines: string[] = [];
  let nextToken: string | undefined;
  do {
    const body = JSON.stringify({ logGroupName, nextToken, filterPattern: word && `"${word}"` });
    const page = await (await logs.fetch(endpoint, { headers, body })).json();
    lines.push(...page.events.flatMap(({ message }) => message.split("\n")));
    nextToken = page.nextToken;
  } while (nextToken);
  return lines.filter((line) => line.includes(word));
}
