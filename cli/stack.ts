import { CloudFormationClient, DescribeStacksCommand } from "@aws-sdk/client-cloudformation";
import { GetSecretValueCommand, SecretsManagerClient } from "@aws-sdk/client-secrets-manager";
import { messageOf, UserError } from "./user-error.ts";

export type StackFlags = Readonly<{
  stack: string;
  log?: string;
  region?: string;
  profile?: string;
  url?: string;
  key?: string;
}>;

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

export async function locateStack(flags: StackFlags): Promise<Readonly<{ url: string; key?: string }>> {
  const outputs = await readOutputs(flags);
  const url = flags.url ?? outputs.get("Url") ?? "";
  if (flags.key !== undefined) return { url, key: flags.key };
  const client = new SecretsManagerClient({ region: flags.region, profile: flags.profile });
  const { SecretString } = await client
    .send(new GetSecretValueCommand({ SecretId: outputs.get("AdminKeySecretArn") }), deadline())
    .catch((error: unknown) => {
      throw new UserError(`Cannot read the admin key of ${flags.stack} (--key takes another): ${messageOf(error)}`);
    })
    .finally(() => client.destroy());
  return { url, key: SecretString };
}
