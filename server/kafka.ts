// Kafka's protocol, beside the HTTP API of a long-lived process.
import { isIPv6 } from "node:net";
import type { SharedHeads } from "../engine/leader/shared-heads.ts";
import type { KeyAccess, Keyring } from "../engine/service/keyring.ts";
import { auditMessage } from "../functions/api/access/audit.ts";
import type { GatewayContext } from "../gateway/context.ts";
import { handlers } from "../gateway/handlers/index.ts";
import { startGateway } from "../gateway/server.ts";
import { LogError } from "../shared/errors.ts";
import { shortHash } from "../shared/hash.ts";
import type { Context } from "../shared/ports/context.ts";
import { administrator } from "../shared/protocol/scopes.ts";
import type { WorkBudget } from "../shared/work-budget.ts";
import { defaultKafkaPort, type FrontSettings } from "./options.ts";
import { StartupError } from "./startup-error.ts";
import type { Certificate } from "./tls.ts";

export type KafkaFront = Readonly<{
  /** With a wildcard address and no advertised host, `reachedAt` stands in for the host. */
  bootstrapServers(reachedAt?: string): string;
  connectionCount(): number;
  close(): Promise<void>;
}>;

export type SharedWithHttp = Readonly<{
  /** Tells this log from others. The same on every server that shares it, and after a restart. */
  logId: string;
  heads: SharedHeads;
  address: string;
  access: KeyAccess;
  keyring: Keyring;
  budget: WorkBudget;
  tls: Certificate | undefined;
}>;

/** The key ring's cache answers most of these checks. */
const recheckMs = 1_000;
const portMax = 65_535;

const withoutBrackets = (host: string) => host.replace(/^\[(.*)\]$/, "$1");

/** Gives nothing if the default ports are taken, since that is most likely a Kafka on the same machine. */
export async function startKafka(ctx: Context, settings: FrontSettings, shared: SharedWithHttp) {
  const { address, access, keyring, budget, tls } = shared;
  const basePort = settings.kafkaPort ?? (settings.port === 0 ? 0 : defaultKafkaPort);
  const lastPort = basePort + ctx.brokers.size - 1;
  if (lastPort > portMax) throw new StartupError(`--kafka-port ${basePort} leaves no port for each of the brokers`);
  const isWildcard = address === "0.0.0.0" || address === "::";
  const namedHost = settings.advertisedHost ?? (isWildcard ? undefined : settings.host);
  try {
    const { ports, connectionCount, close } = await startGateway({
      ctx: gatewayContext(ctx, settings, shared, namedHost && withoutBrackets(namedHost)),
      handlers,
      host: address,
      basePort,
      nodeIds: [...ctx.brokers.keys()],
      authenticate: (password) => keyring.authenticate(access, password).catch(refusedIfExpired),
      // `addressToBind` has held an open server to loopback.
      anonymous: access.kind === "open" ? administrator : undefined,
      tls,
      budget,
      telemetry: ctx.telemetry,
      limits: { recheckMs },
    });
    const bootstrapServers = (reachedAt = settings.host) => {
      const host = withoutBrackets(namedHost ?? reachedAt);
      return Array.from(ports.values(), (port) => `${isIPv6(host) ? `[${host}]` : host}:${port}`).join();
    };
    return { bootstrapServers, connectionCount, close } satisfies KafkaFront;
  } catch (error) {
    const { code, syscall, port } = error as NodeJS.ErrnoException & { port?: number };
    if (syscall !== "listen") throw error;
    const fault = code === "EADDRINUSE" ? `port ${port} is in use` : `cannot listen on port ${port} (${code})`;
    const advice = `Kafka clients need ports ${basePort} to ${lastPort}; pass another --kafka-port, or 0 for free ones`;
    if (settings.kafkaPort !== undefined) throw new StartupError(`${fault}. ${advice}`, { cause: error });
    ctx.telemetry.log("warn", `Serving HTTP alone, because ${fault}. ${advice}`);
    return undefined;
  }
}

function gatewayContext(
  engine: Context,
  settings: FrontSettings,
  { logId, heads }: SharedWithHttp,
  advertisedHost: string | undefined,
): GatewayContext {
  const { defaultPartitions, autoCreateTopics } = settings;
  return {
    engine,
    heads,
    clusterId: shortHash(22, logId),
    advertisedHost,
    defaultPartitions,
    autoCreateTopics,
    audit: ({ principal, clientId }, operation, fields) =>
      engine.telemetry.log("info", auditMessage, { operation, ...fields, caller: principal.id, clientId }),
  };
}

function refusedIfExpired(error: unknown): undefined {
  if (error instanceof LogError && error.code === "UNAUTHENTICATED") return undefined;
  throw error;
}
