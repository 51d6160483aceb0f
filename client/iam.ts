import { check, text } from "./checks.ts";
import { CairnlogError } from "./errors.ts";
import type { Signer } from "./transport.ts";

export type AwsCredentials = Readonly<{ accessKeyId: string; secretAccessKey: string; sessionToken?: string }>;

export type IamOptions = Readonly<{
  /** Any of the AWS SDK's providers fits. By default, the `AWS_*` variables that Lambda sets. */
  credentials?: AwsCredentials | (() => Promise<AwsCredentials>);
  /** By default the one in the host name, or else `AWS_REGION`. */
  region?: string;
}>;

const awsHost = /\.(execute-api|lambda-url)\.([a-z0-9-]+)\./;

/** Signature Version 4, with a signed payload. The library is loaded at the first request. */
export function iamSigner({ credentials = credentialsInEnvironment, region }: IamOptions): Signer {
  const signingKeys = new Map<string, ArrayBuffer>();
  return async ({ url, method, headers, body }) => {
    const { AwsV4Signer } = await import("aws4fetch");
    const [, front, hostRegion] = awsHost.exec(url.hostname) ?? [];
    const signingRegion = region ?? hostRegion ?? variable("AWS_REGION");
    if (!signingRegion) throw new CairnlogError("UNAUTHENTICATED", "IAM signing needs `region` or AWS_REGION.");
    const { accessKeyId, secretAccessKey, sessionToken }: AwsCredentials = Object(
      typeof credentials === "function" ? await credentials() : credentials,
    );
    const signer = new AwsV4Signer({
      accessKeyId: check("credentials.accessKeyId", accessKeyId, text),
      secretAccessKey: check("credentials.secretAccessKey", secretAccessKey, text),
      sessionToken,
      url: url.href,
      method,
      headers,
      body,
      service: front === "lambda-url" ? "lambda" : "execute-api",
      region: signingRegion,
      cache: signingKeys,
    });
    return (await signer.sign()).headers;
  };
}

async function credentialsInEnvironment(): Promise<AwsCredentials> {
  const accessKeyId = variable("AWS_ACCESS_KEY_ID");
  const secretAccessKey = variable("AWS_SECRET_ACCESS_KEY");
  if (accessKeyId && secretAccessKey)
    return { accessKeyId, secretAccessKey, sessionToken: variable("AWS_SESSION_TOKEN") };
  throw new CairnlogError(
    "UNAUTHENTICATED",
    "IAM signing needs `credentials`, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.",
  );
}

function variable(name: string): string | undefined {
  return (globalThis as { process?: { env: Record<string, string | undefined> } }).process?.env[name];
}
