import { resolve } from "node:path";
import { loadLocalConsole } from "../console/assets/local.ts";
import { isSameKey, isScopedKey, type KeyAccess } from "../engine/service/keyring.ts";
import { prepareFronts } from "../server/fronts.ts";
import { Shutdown } from "../server/shutdown.ts";
import { StartupError } from "../server/startup-error.ts";
import { LogError } from "../shared/errors.ts";
import type { Context } from "../shared/ports/context.ts";
import { upgradeFormat } from "../shared/store/table/cluster-format.ts";
import { groupSortKey } from "../shared/store/table/groups.ts";
import { isHeadKey } from "../shared/store/table/head-item.ts";
import { StoreError } from "../shared/store-error.ts";
import { LocalCluster } from "./cluster.ts";
import type { ConsumerOptions } from "./consumer-options.ts";
import { devRoutes } from "./dev-routes.ts";
import { existingHeads } from "./existing-heads.ts";
import { type ServerOptions, type Settings, withDefaults } from "./options.ts";
import { openStores } from "./stores.ts";

export type LocalServer = Readonly<{
  /** `http://HOST:PORT` or `https://HOST:PORT`, with no slash after it. */
  url: string;
  /** `HOST:PORT` for each broker, with commas between. Undefined if it serves HTTP alone. */
  bootstrapServers: string | undefined;
  ctx: Context;
  /** Lets requests under way finish, then frees the port and the data folder. */
  close(): Promise<void>;
}>;

const drainMs = 2_000;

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
  const startFronts = await prepareFronts(settings, accessBy(settings.adminKey));
  const stores = await openStores(settings, shutdown);
  const cluster = new LocalCluster(stores, settings, shutdown);
  const { ctx, groupCommit } = cluster;
  // No other release can be running on a data folder.
  await upgradeFormat(ctx);
  const heads = await existingHeads(ctx);
  if (settings.consumers?.length) await attach(cluster, settings.consumers, shutdown);
  cluster.start(heads);
  const { endpoint, table, bucket, data } = settings;
  const logId = endpoint === undefined ? resolve(data) : `${table}/${bucket}`;
  const extraRoutes = devRoutes(cluster.brokerStores, stores.queue);
  const served = { ctx, groupCommit, logId, drainMs, console: loadLocalConsole, extraRoutes };
  const { url, bootstrapServers } = await startFronts(served, shutdown);
  return { url, bootstrapServers, ctx, close: () => shutdown.run() };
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
