// The gateway on a deployed log's stores: a Fargate task, or `cairnlog gateway`.
import { loadConsole } from "../console/assets/deployed.ts";
import { GroupCommit } from "../engine/leader/group-commit/group-commit.ts";
import { AdminKeys } from "../functions/api/lambda/admin-keys.ts";
import { secretReader } from "../functions/api/lambda/secret.ts";
import type { Account } from "../shared/aws/connections.ts";
import { createLambdaClient, LambdaTasks } from "../shared/aws/lambda.ts";
import { createSqsClient, SqsQueue } from "../shared/aws/sqs.ts";
import { systemClock } from "../shared/clock.ts";
import { LogError } from "../shared/errors.ts";
import { createContext } from "../shared/lambda/context.ts";
import { required, type Settings } from "../shared/lambda/settings.ts";
import { createServerCaches, sliceCacheBytes } from "../shared/ports/caches.ts";
import type { Context } from "../shared/ports/context.ts";
import type { Telemetry } from "../shared/ports/services.ts";
import { allowedFormat } from "../shared/store/table/cluster-format.ts";
import { StoreError } from "../shared/store-error.ts";
import { prepareFronts } from "./fronts.ts";
import type { FrontSettings } from "./options.ts";
import { reportingTable } from "./reporting-table.ts";
import { Shutdown } from "./shutdown.ts";
import { StartupError } from "./startup-error.ts";
import { ChangeWatcher } from "./watcher.ts";

export type GatewayOptions = Omit<FrontSettings, "kafka"> &
  Readonly<{ commitWindowMs: number; account?: Account; telemetry?: Telemetry }>;

/** The longest window, and a slow upload after it. */
const drainMs = 10_000;
const reportEveryMs = 30_000;

/** Resolves once it answers requests. A `StartupError` says in one line why it cannot. */
export async function startDeployedGateway(log: Settings, options: GatewayOptions) {
  const shutdown = new Shutdown();
  try {
    return { ...(await start(log, options, shutdown)), close: () => shutdown.run() };
  } catch (error) {
    await shutdown.run();
    if (!(error instanceof StoreError || error instanceof LogError)) throw error;
    throw new StartupError(error.message, { cause: error });
  }
}

async function start(log: Settings, options: GatewayOptions, shutdown: Shutdown) {
  const readSecret = secretReader(required(log.adminKeySecret, "an admin key"), options.account);
  const adminKeys = new AdminKeys(readSecret, systemClock);
  const settings = { corsOrigins: log.corsOrigins, ...options, kafka: true };
  const startFronts = await prepareFronts(settings, { kind: "keys", isAdminKey: (key) => adminKeys.accepts(key) });
  const ports = connect(log, options);
  // One that lacks its rights fails here, and so never replaces a task that works.
  await Promise.all([allowedFormat(ports), readSecret("AWSCURRENT")]);

  const groupCommit = new GroupCommit(ports, { windowMs: options.commitWindowMs });
  const ctx = { ...ports, groupCommit };
  const fronts = await startFronts({ ctx, groupCommit, logId: log.tableName, drainMs, console: loadConsole }, shutdown);
  const report = () => {
    ctx.telemetry.metric("GatewayConnections", fronts.kafkaConnections());
    ctx.telemetry.metric("GatewayBufferPercent", Math.round(100 * fronts.bufferShare()));
  };
  report();
  const timer = setInterval(report, reportEveryMs);
  shutdown.add(() => clearInterval(timer));
  return { url: fronts.url, bootstrapServers: fronts.bootstrapServers, telemetry: ctx.telemetry };
}

/** It has no followers to call, so it writes every copy itself. Background work goes to the controller's function. */
function connect(log: Settings, { account, telemetry }: GatewayOptions): Context {
  const watcher = new ChangeWatcher(systemClock, { isShared: true });
  const ports = {
    queue: new SqsQueue(createSqsClient(account), required(log.queueUrl, "a queue")),
    tasks: new LambdaTasks(createLambdaClient(account), required(log.controller, "a controller")),
    caches: createServerCaches(sliceCacheBytes),
    watcher,
  };
  const ctx = createContext(log, ports, account);
  const table = reportingTable(ctx.table, systemClock, (key, item) => watcher.changed(key, item));
  return { ...ctx, table, telemetry: telemetry ?? ctx.telemetry };
}
