import { RemovalPolicy, Token } from "aws-cdk-lib";
import { RetentionDays } from "aws-cdk-lib/aws-logs";
import type { CairnlogProps } from "./props.ts";

const defaults = {
  brokers: 3,
  front: "httpApi",
  requestsPerSecond: 1_000,
  directReplication: false,
  memorySize: 1_024,
  logRetention: RetentionDays.ONE_MONTH,
  removalPolicy: RemovalPolicy.RETAIN,
  alarms: true,
  dashboard: false,
  iamOnly: false,
} as const satisfies CairnlogProps;

/** Some Regions allow an account no larger burst, and refuse a stage that asks for one. */
const defaultBurst = 1_250;

/** The background functions start runs of themselves, which one slot would throttle until the caller had ended. */
const concurrencyMin = { apiConcurrency: 1, controllerConcurrency: 2, pushConcurrency: 2 };

/** The props with their defaults filled in. */
export type Options = CairnlogProps &
  Required<Pick<CairnlogProps, keyof typeof defaults>> &
  Readonly<{ burst: number }>;

/** Throws at synthesis what would otherwise fail, or be ignored, at deployment. */
export function optionsOf(props: CairnlogProps): Options {
  const given: CairnlogProps = Object.fromEntries(Object.entries(props).filter(([, value]) => value !== undefined));
  const burst = given.requestsPerSecond === undefined ? defaultBurst : 2 * given.requestsPerSecond;
  const options = { ...defaults, ...given, burst };
  if (options.front !== "httpApi" && options.front !== "functionUrl") {
    throw new Error(`front must be "httpApi" or "functionUrl", not ${JSON.stringify(options.front)}`);
  }
  if (options.front === "functionUrl" && props.requestsPerSecond !== undefined) {
    throw new Error("requestsPerSecond needs the HTTP API front; limit a Function URL with apiConcurrency");
  }
  checkWhole("requestsPerSecond", options.requestsPerSecond, 1);
  checkWhole("memorySize", options.memorySize, defaults.memorySize);
  for (const [name, least] of Object.entries(concurrencyMin)) {
    const reserved = options[name as keyof typeof concurrencyMin];
    if (reserved !== undefined) checkWhole(name, reserved, least);
  }
  if (options.domain && options.front === "functionUrl") {
    throw new Error("domain needs the HTTP API front; a Function URL takes no custom domain");
  }
  if (options.vpcSubnets && !options.vpc) throw new Error("vpcSubnets needs vpc");
  if (options.iamOnly && options.corsOrigins?.length) {
    throw new Error("corsOrigins is for callers with a key, and iamOnly leaves them no API");
  }
  if (options.alarmTopic && !options.alarms) throw new Error("alarmTopic would hear nothing, since alarms is false");
  if (options.table && !options.table.tableStreamArn) {
    throw new Error("table needs a stream of new and old images: import it with its tableStreamArn");
  }
  for (const origin of options.corsOrigins ?? []) checkOrigin(origin);
  return options;
}

export function checkWhole(name: string, value: number, least: number, most = Number.MAX_SAFE_INTEGER): void {
  if (Number.isInteger(value) && value >= least && value <= most) return;
  const range = most === Number.MAX_SAFE_INTEGER ? `of at least ${least}` : `from ${least} to ${most}`;
  throw new Error(`${name} must be a whole number ${range}, not ${JSON.stringify(value)}`);
}

function checkOrigin(origin: string): void {
  if (origin === "*" || Token.isUnresolved(origin) || (URL.canParse(origin) && new URL(origin).origin === origin))
    return;
  throw new Error(`corsOrigins takes "*" or origins such as "https://app.example.com", not ${JSON.stringify(origin)}`);
}
