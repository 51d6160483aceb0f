import { getHeapStatistics } from "node:v8";
import type { LoadConsole } from "../console/assets.ts";
import type { GroupCommit } from "../engine/leader/group-commit/group-commit.ts";
import { SharedHeads } from "../engine/leader/shared-heads.ts";
import { type KeyAccess, Keyring } from "../engine/service/keyring.ts";
import { createApp } from "../functions/api/app.ts";
import type { Route } from "../functions/api/http/route.ts";
import { systemClock } from "../shared/clock.ts";
import { mebibyte } from "../shared/limits.ts";
import type { Context } from "../shared/ports/context.ts";
import { within } from "../shared/waiting.ts";
import { WorkBudget } from "../shared/work-budget.ts";
import { startKafka } from "./kafka.ts";
import { addressToBind, type Connection, listen } from "./listener.ts";
import type { FrontSettings } from "./options.ts";
import type { Shutdown } from "./shutdown.ts";
import { loadCertificate } from "./tls.ts";

/** The rest of the heap is for the request being decoded, the caches and background work. */
const inFlightBytesMax = Math.min(getHeapStatistics().heap_size_limit / 4, 512 * mebibyte);

/** For appends whose requests have gone, such as those with acks=0. */
const commitMsMax = 10_000;

export type ServedLog = Readonly<{
  ctx: Context;
  groupCommit: GroupCommit;
  logId: string;
  /** How long HTTP requests under way get to finish, once the process is stopping. */
  drainMs: number;
  console: LoadConsole;
  extraRoutes?: readonly Route[];
}>;

/** Checks the settings, so that a mistake in them is reported before any store is opened. Gives the step that listens. */
export async function prepareFronts(settings: FrontSettings, access: KeyAccess) {
  const address = await addressToBind(settings, access.kind === "keys");
  const tls = await loadCertificate(settings);

  /** At the shutdown both fronts stop accepting and answer what they hold, and then the last packs are committed. */
  return async ({ ctx, groupCommit, logId, drainMs, console, extraRoutes }: ServedLog, shutdown: Shutdown) => {
    shutdown.add(() => within(systemClock, commitMsMax, groupCommit.drain()));
    const keyring = new Keyring(ctx);
    const budget = new WorkBudget(inFlightBytesMax);
    const app = createApp<Connection>(ctx, {
      callerGone: (connection) => connection.ended,
      access,
      keyring,
      bootstrapServers: async (reachedAt) => (await starting)?.bootstrapServers(reachedAt),
      budget,
      corsOrigins: settings.corsOrigins,
      console,
      extraRoutes,
    });
    const http = await listen(app.fetch, { address, tls, telemetry: ctx.telemetry }, settings);
    const shared = { logId, heads: new SharedHeads(ctx, groupCommit.windowMs), address, access, keyring, budget, tls };
    const starting = settings.kafka ? startKafka(ctx, settings, shared) : undefined;
    const closeKafka = async () => (await starting?.catch(() => undefined))?.close();
    shutdown.add(() => Promise.all([http.close(drainMs), closeKafka()]));
    const kafka = await starting;
    return {
      url: http.url,
      bootstrapServers: kafka?.bootstrapServers(),
      kafkaConnections: () => kafka?.connectionCount() ?? 0,
      bufferShare: () => budget.heldBytes / inFlightBytesMax,
    };
  };
}
