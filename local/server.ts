import { getHeapStatistics } from "node:v8";
import { loadLocalConsole } from "../console/assets/local.ts";
import { isSameKey, isScopedKey, type KeyAccess, Keyring } from "../engine/service/keyring.ts";
import { createApp } from "../functions/api/app.ts";
import { systemClock } from "../shared/clock.ts";
import { LogError } from "../shared/errors.ts";
import { mebibyte } from "../shared/limits.ts";
import type { Context } from "../shared/ports/context.ts";
import { upgradeFormat } from "../shared/store/table/cluster-format.ts";
import { groupSortKey } from "../shared/store/table/groups.ts";
import { isHeadKey } from "../shared/store/table/head-item.ts";
import { StoreError } from "../shared/store-error.ts";
import { within } from "../shared/waiting.ts";
import { WorkBudget } from "../shared/work-budget.ts";
import { LocalCluster } from "./cluster.ts";
import type { ConsumerOptions } from "./consumer-options.ts";
import { devRoutes } from "./dev-routes.ts";
import { existingHeads } from "./existing-heads.ts";
import { startKafka } from "./kafka.ts";
import { addressToBind, type Connection, listen } from "./listener.ts";
import { type ServerOptions, type Settings, withDefaults } from "./options.ts";
import { Shutdown } from "./shutdown.ts";
import { StartupError } from "./startup-error.ts";
import { openStores } from "./stores.ts";
import { loadCertificate } from "./tls.ts";

export type LocalServer = Readonly<{
  /** `http://HOST:PORT` or `https://HOST:PORT`, with no slash after it. */
  url: string;
  /** `HOST:PORT` for each broker, with commas between. Undefined if it serves HTTP alone. */
  bootstrapServers: string | undefined;
  ctx: Context;
  /** Lets requests under way finish, then frees the port and the data folder. */
  close(): Promise<void>;
}>;

/** The rest of the heap is for the request being decoded, the caches and background work. */
const inFlightBytesMax = Math.min(getHeapStatistics().heap_size_limit / 4, 512 * mebibyte);

/** For appends whose requests have gone, such as those with acks=0. */
const drainMsMax = 5_000;

/** Resolves once the server answers requests. A `StartupError` says in one line why it cannot. */
export async function startServer(options: ServerOptions = {}): Promise<LocalServer> {
  const shutdown = new Shutdown();
  try {
    return await start(withDefaults(options), shutdown);
  } catch (error) {
    await shutdown.run();
    if (!(error instanceof StoreError || error instanceof LogError)) throw error;
    throw new StartupError(error.message, { cause: error });
  }
}

async function start(settings: Settings, shutdown: Shutdown): Promise<LocalServer> {
  const access = accessBy(settings.adminKey);
  const address = await addressToBind(settings);
  const tls = await loadCertificate(settings);
  const stores = await openStores(settings, shutdown);
  const cluster = new LocalCluster(stores, settings, shutdown);
  const { ctx } = cluster;
  // No other release can be running on a data folder.
  await upgradeFormat(ctx);
  const heads = await existingHeads(ctx);
  if (settings.consumers?.length) await attach(cluster, settings.consumers, shutdown);
  cluster.start(heads);
  shutdown.add(() => within(systemClock, drainMsMax, cluster.groupCommit.drain()));
  const keyring = new Keyring(ctx);
  const extraRoutes = devRoutes(cluster.brokerStores, stores.queue);
  const budget = new WorkBudget(inFlightBytesMax);
  const app = createApp<Connection>(ctx, {
    callerGone: (connection) => connection.ended,
    access,
    keyring,
    bootstrapServers: async (reachedAt) => (await starting)?.bootstrapServers(reachedAt),
    budget,
    corsOrigins: settings.corsOrigins,
    console: loadLocalConsole,
    extraRoutes,
  });
  const http = await listen(app.fetch, { address, tls, telemetry: ctx.telemetry }, settings);
  shutdown.add(http.close);
  const starting = settings.kafka ? startKafka(ctx, settings, { address, access, keyring, budget, tls }) : undefined;
  const kafka = await starting;
  if (kafka) shutdown.add(kafka.close);
  return { url: http.url, bootstrapServers: kafka?.bootstrapServers(), ctx, close: () => shutdown.run() };
}

function accessBy(adminKey: string | undefined): KeyAccess {
  if (!adminKey) return { kind: "open" };
  if (isScopedKey(adminKey)) throw new StartupError("CAIRNLOG_ADMIN_KEY holds a scoped key; choose a key of your own");
  return { kind: "keys", isAdminKey: async (key) => isSameKey(key, adminKey) };
}

async function attach(cluster: LocalCluster, consumers: readonly ConsumerOptions[], shutdown: Shutdown) {
  const { attachConsumers } = await import("./push.ts");
  const push = await attachConsumers(cluster.ctx, consumers).catch((error: Error) => {
    throw new StartupError(`cannot start a consumer: ${error.message}`, { cause: error });
  });
  shutdown.add(() => push.stop());
  cluster.readStream(
    (key) => isHeadKey(key) || key.sk === groupSortKey,
    async (change) => push.onChanges([change]),
  );
}
