import type { S3Client } from "@aws-sdk/client-s3";
import type { Context as Invocation } from "aws-lambda";
import type { Account } from "../aws/connections.ts";
import { createDynamoClient, DynamoTable } from "../aws/dynamodb.ts";
import { PollingWatcher } from "../aws/polling-watcher.ts";
import { createS3Client, S3Objects } from "../aws/s3.ts";
import { systemClock, systemRandom } from "../clock.ts";
import { createCaches } from "../ports/caches.ts";
import type { Broker, Context } from "../ports/context.ts";
import { StoreError } from "../store-error.ts";
import { defaultTuning } from "../tuning.ts";
import type { BrokerLocation, Settings } from "./settings.ts";
import { LambdaTelemetry } from "./telemetry.ts";

export type LambdaContext = Context & Readonly<{ telemetry: LambdaTelemetry }>;

const unreachable = (what: string) => () => Promise.reject(new StoreError("refused", `This function has no ${what}`));

/** The table and the brokers. An entry adds the other ports that it uses, so its bundle holds only their clients. */
export function createContext(
  settings: Settings,
  more: Partial<Omit<Context, "telemetry">> = {},
  account: Account = {},
): LambdaContext {
  return {
    table: new DynamoTable(createDynamoClient(account), settings.tableName),
    brokers: connectBrokers(settings.brokers, account),
    queue: { send: unreachable("queue") },
    tasks: { start: unreachable("controller to call") },
    watcher: new PollingWatcher(systemClock),
    clock: systemClock,
    random: systemRandom,
    telemetry: new LambdaTelemetry(settings.logName),
    tuning: defaultTuning,
    caches: createCaches(),
    ...more,
  };
}

function connectBrokers(locations: readonly BrokerLocation[], account: Account): Map<number, Broker> {
  const clients = new Map<string, S3Client>();
  return new Map(
    locations.map(({ bucket, prefix, region, ...broker }) => {
      const client = clients.get(region) ?? createS3Client({ ...account, region });
      clients.set(region, client);
      return [broker.id, { ...broker, objects: new S3Objects(client, { bucket, prefix }) }];
    }),
  );
}

export function lambdaHandler<Event, Result>(ctx: LambdaContext, handle: (event: Event) => Promise<Result>) {
  return async (event: Event, invocation: Invocation): Promise<Result> => {
    ctx.telemetry.begin(invocation);
    return handle(event);
  };
}
