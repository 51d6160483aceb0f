import { CloudFormationClient, DescribeStacksCommand } from "@aws-sdk/client-cloudformation";
import { GetSecretValueCommand, SecretsManagerClient } from "@aws-sdk/client-secrets-manager";
import { iamSigner } from "../client/iam.ts";
import type { TransportOptions } from "../client/transport.ts";
import type { Settings } from "../shared/lambda/settings.ts";
import { messageOf, UserError } from "./user-error.ts";

export type StackFlags = Readonly<{
  stack: string;
  log?: string;
  region?: string;
  profile?: string;
  url?: string;
  key?: string;
}>;

export type Location = Pick<TransportOptions, "url" | "key" | "sign">;

const callMsMax = 20_000;
const urlOutput = "CairnlogUrl";

const deadline = () => ({ abortSignal: AbortSignal.timeout(callMsMax) });

/** The outputs of one `Cairnlog` construct, by the names that follow its id: `Url`, `TableName` and so on. */
export async function readOutputs({ stack, log, region, profile }: StackFlags): Promise<Map<string, string>> {
  const client = new CloudFormationClient({ region, profile });
  const { Stacks } = await client
    .send(new DescribeStacksCommand({ StackName: stack }), deadline())
    .catch((error: unknown) => {
      throw new UserError(`Cannot read the stack ${stack}: ${messageOf(error)}`);
    })
    .finally(() => client.destroy());
  const outputs = (Stacks?.[0]?.Outputs ?? []).map(({ OutputKey = "", OutputValue = "" }) => ({
    OutputKey,
    OutputValue,
  }));
  const ids = outputs.flatMap(({ OutputKey: key }) =>
    key.endsWith(urlOutput) ? [key.slice(0, -urlOutput.length)] : [],
  );
  const wanted = log?.replace(/[^A-Za-z0-9]/g, "");
  const id = wanted === undefined && ids.length === 1 ? ids[0] : ids.find((candidate) => candidate === wanted);
  if (ids.length === 0) throw new UserError(`The stack ${stack} has no output that ends in ${urlOutput}.`);
  if (id === undefined) throw new UserError(`Pass --log with one of the logs in ${stack}: ${ids.join(", ")}.`);
  const prefix = `${id}Cairnlog`;
  const own = outputs.filter(({ OutputKey }) => OutputKey.startsWith(prefix));
  return new Map(own.map(({ OutputKey, OutputValue }) => [OutputKey.slice(prefix.length), OutputValue]));
}

/** What a gateway needs to know of the log. */
export async function readLogSettings(flags: StackFlags): Promise<Settings> {
  const outputs = await readOutputs(flags);
  function output(name: string): string {
    const value = outputs.get(name);
    if (value) return value;
    throw new UserError(
      `The stack ${flags.stack} has no output ${name}. Deploy it with this release of cairnlog first.`,
    );
  }
  return {
    logName: flags.stack,
    tableName: output("TableName"),
    brokers: JSON.parse(output("Brokers")),
    queueUrl: output("QueueUrl"),
    controller: output("Controller"),
    adminKeySecret: output("AdminKeySecretArn"),
  };
}

export async function locateStack(flags: StackFlags): Promise<Location> {
  const outputs = await readOutputs(flags);
  const url = flags.url ?? onEmulator(outputs.get("Url") ?? "");
  // A log that is `iamOnly` takes no key, except at a gateway that --url may name.
  if (outputs.get("Url") === outputs.get("IamUrl") && flags.url === undefined) {
    const { credentials, region } = new CloudFormationClient({ region: flags.region, profile: flags.profile }).config;
    return { url, sign: iamSigner({ credentials, region: await region() }) };
  }
  if (flags.key !== undefined) return { url, key: flags.key };
  const client = new SecretsManagerClient({ region: flags.region, profile: flags.profile });
  const { SecretString } = await client
    .send(new GetSecretValueCommand({ SecretId: outputs.get("AdminKeySecretArn") }), deadline())
    .catch((error: unknown) => {
      throw new UserError(`Cannot read the admin key of ${flags.stack} (--api-key takes another): ${messageOf(error)}`);
    })
    .finally(() => client.destroy());
  return { url, key: SecretString };
}

const emulatedFront =
  /^https?:\/\/([\w-]+)\.(execute-api|lambda-url)\.([\w-]+\.(amazonaws\.com|on\.aws)|127\.[\d.]+:\d+)$/;

/** MiniStack serves its fronts under its own host, whatever it names them. Its key must not be sent to AWS. */
function onEmulator(url: string, { env } = process): string {
  const endpoint = env.AWS_ENDPOINT_URL_CLOUDFORMATION || env.AWS_ENDPOINT_URL || "";
  const [, id, front] = emulatedFront.exec(url) ?? [];
  const isLoopback = /^https?:\/\/(127\.|localhost\b|\[::1\])/.test(endpoint);
  return id && isLoopback ? `${new URL(endpoint).origin}/_aws/${front}/${id}` : url;
}
