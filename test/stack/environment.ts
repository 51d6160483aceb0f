import { join } from "node:path";

export const account = "000000000000";
export const region = "us-east-1";
export const credentials = { accessKeyId: "test", secretAccessKey: "testtest" };

/** The origin of `endpoint`, if that is on this machine. A name is not trusted to resolve to loopback. */
export function loopbackOrigin(endpoint: string): string {
  const url = URL.canParse(endpoint) ? new URL(endpoint) : undefined;
  if (url?.hostname === "localhost") url.hostname = "127.0.0.1";
  if (url && /^https?:$/.test(url.protocol) && /^(127(\.\d+){3}|\[::1\])$/.test(url.hostname)) return url.origin;
  throw new Error(`--endpoint must be a loopback URL such as http://127.0.0.1:4566, not ${JSON.stringify(endpoint)}`);
}

const inherited = /^(PATH|HOME|USERPROFILE|SYSTEMROOT|LANG|TERM|CI|NO_COLOR|CHROMIUM_PATH|NODE_EXTRA_CA_CERTS)$/i;

/** Built from nothing, so that no profile, key, proxy or endpoint of the caller's can lead to a real account. */
export function isolatedEnvironment(caller: NodeJS.ProcessEnv, endpoint: string, scratch: string) {
  return {
    ...Object.fromEntries(Object.entries(caller).filter(([name]) => inherited.test(name))),
    TMPDIR: scratch,
    AWS_ENDPOINT_URL: endpoint,
    AWS_ENDPOINT_URL_S3: endpoint,
    AWS_REGION: region,
    AWS_ACCESS_KEY_ID: credentials.accessKeyId,
    AWS_SECRET_ACCESS_KEY: credentials.secretAccessKey,
    AWS_CONFIG_FILE: join(scratch, "no-config"),
    AWS_SHARED_CREDENTIALS_FILE: join(scratch, "no-credentials"),
    AWS_EC2_METADATA_DISABLED: "true",
    AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: "true",
    CDK_HOME: join(scratch, "cdk"),
    CDK_DISABLE_CLI_TELEMETRY: "true",
    CDK_DISABLE_VERSION_CHECK: "true",
    // Slow, and done by test:templates.
    CDK_VALIDATION: "false",
  };
}

/** A stack's URLs may name real AWS hosts. This is where the emulator serves the same front. */
export function emulated(url: string, endpoint = process.env.AWS_ENDPOINT_URL ?? ""): string {
  const [id, service] = url.replace(/^https?:\/\//, "").split(".");
  return `${endpoint}/_aws/${service}/${id}`;
}
