import { existsSync } from "node:fs";
import { join } from "node:path";
import { systemClock, systemRandom } from "../shared/clock.ts";
import { LogError } from "../shared/errors.ts";
import type { BrokerLocation } from "../shared/lambda/settings.ts";
import { limits } from "../shared/limits.ts";
import { createCaches } from "../shared/ports/caches.ts";
import type { Broker, Context } from "../shared/ports/context.ts";
import { StoreError } from "../shared/store-error.ts";
import { defaultTuning } from "../shared/tuning.ts";
import type { SharedFlags } from "./session.ts";
import { UserError, usageExitCode } from "./user-error.ts";

export type RecoveryFlags = Readonly<{ table?: string; data?: string; brokers?: number }>;

/** `quietMs` is how long a request that began before a freeze may still write. */
type Work = (ctx: Context, quietMs: number) => Promise<void>;

/** Recovery goes to the table and the brokers directly, since the API refuses requests until it is done. */
export async function withRecoveryTarget(flags: SharedFlags & RecoveryFlags, work: Work): Promise<void> {
  const { stack, data } = flags;
  try {
    if (stack && !data) return await onStack({ ...flags, stack }, work);
    if (data && !stack) return await onFolder(data, flags.brokers, work);
  } catch (error) {
    throw error instanceof StoreError || error instanceof LogError ? new UserError(error.message) : error;
  }
  throw new UserError("Pass either --stack NAME or --data FOLDER.", usageExitCode);
}

async function onStack(flags: SharedFlags & RecoveryFlags & Readonly<{ stack: string }>, work: Work): Promise<void> {
  const [{ readOutputs }, { createDynamoClient, DynamoTable }, { createS3Client, S3Objects }] = await Promise.all([
    import("./stack.ts"),
    import("../shared/aws/dynamodb.ts"),
    import("../shared/aws/s3.ts"),
  ]);
  const { region, profile } = flags;
  const outputs = await readOutputs(flags);
  const locations: BrokerLocation[] = JSON.parse(outputs.get("Brokers") ?? "[]");
  const dynamo = createDynamoClient({ region, profile });
  const brokers = locations.map(({ bucket, prefix, region, ...broker }) => {
    const client = createS3Client({ region, profile });
    return { ...broker, client, objects: new S3Objects(client, { bucket, prefix }) };
  });
  const table = new DynamoTable(dynamo, flags.table ?? outputs.get("TableName") ?? "");
  const isInUse = flags.table === undefined || flags.table === outputs.get("TableName");
  try {
    await work(contextOf(table, brokers), isInUse ? defaultTuning.topicCacheMs + limits.timeoutMsMax : 0);
  } finally {
    for (const client of [dynamo, ...brokers.map((broker) => broker.client)]) client.destroy();
  }
}

async function onFolder(data: string, brokers: number | undefined, work: Work): Promise<void> {
  if (!existsSync(join(data, "brokers")))
    throw new UserError(`${data} is not a server's folder: it has no brokers/ in it.`);
  const [{ openStores }, { withDefaults }, { Shutdown }, { StartupError }] = await Promise.all([
    import("../local/stores.ts"),
    import("../local/options.ts"),
    import("../server/shutdown.ts"),
    import("../server/startup-error.ts"),
  ]);
  const settings = withDefaults({ data, brokers });
  const shutdown = new Shutdown();
  try {
    const stores = await openStores(settings, shutdown);
    const ids = Array.from({ length: settings.brokers }, (_, index) => index + 1);
    const brokers = ids.map((id) => ({ id, domain: `${id}`, remote: false, objects: stores.objectsOf(id) }));
    if (existsSync(join(data, "brokers", `${ids.length + 1}`)))
      throw new UserError(`${data} has more than ${ids.length} brokers; pass --brokers.`);
    await work(contextOf(stores.table, brokers), 0);
  } catch (error) {
    throw error instanceof StartupError ? new UserError(error.message) : error;
  } finally {
    await shutdown.run();
  }
}

function contextOf(table: Context["table"], brokers: readonly Broker[]): Context {
  const unused = (): never => {
    throw new Error("recovery uses only the table and the brokers");
  };
  return {
    table,
    brokers: new Map(brokers.map((broker) => [broker.id, broker])),
    queue: { send: unused },
    tasks: { start: unused },
    watcher: { watch: unused },
    clock: systemClock,
    random: systemRandom,
    telemetry: { log: unused, metric: unused },
    tuning: defaultTuning,
    caches: createCaches(),
  };
}
