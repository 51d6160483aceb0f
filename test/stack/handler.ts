// A user's function. It handles pushed records by reporting them, through the IAM entry, to the topic `receipts`.
import { AwsClient } from "aws4fetch";
import { emulated } from "./environment.ts";

const { env } = process;
const base = emulated(env.IAM_URL as string);
const client = new AwsClient({
  accessKeyId: env.AWS_ACCESS_KEY_ID as string,
  secretAccessKey: env.AWS_SECRET_ACCESS_KEY as string,
  sessionToken: env.AWS_SESSION_TOKEN,
  region: env.AWS_REGION,
  service: base.includes("lambda-url") ? "lambda" : "execute-api",
  retries: 0,
});

async function call(method: string, path: string, json?: unknown) {
  const response = await client.fetch(base + path, { method, body: json ? JSON.stringify(json) : undefined });
  return { status: response.status, body: await response.json() };
}

export async function handler(event) {
  if (event.path) return call(event.method, event.path, event.json);
  const records = Object.values(event.records).flat();
  const values = records.map(({ value }) => JSON.parse(Buffer.from(value, "base64").toString()));
  if (values.includes("poison")) throw new Error("cannot digest this");
  const receipt = { partition: records[0].partition, offset: records[0].offset, values };
  const answer = await call("POST", "/v1/topics/receipts/records", { value: receipt });
  if (answer.status !== 200) throw new Error(JSON.stringify(answer));
  return null;
}
