import { once } from "node:events";
import { type AddressInfo, createServer, type Server, type Socket } from "node:net";
import { createSecureContext, type SecureContextOptions, TLSSocket } from "node:tls";
import type { Clock } from "../shared/clock.ts";
import { systemClock } from "../shared/clock.ts";
import type { Telemetry } from "../shared/ports/services.ts";
import type { WorkBudget } from "../shared/work-budget.ts";
import { builtInApis } from "./api-versions.ts";
import type { Access } from "./authentication.ts";
import { Connection } from "./connection.ts";
import type { Handler } from "./handler.ts";
import { defaultLimits, type Limits } from "./limits.ts";

export type GatewayOptions<Context, Principal> = Access<Principal> &
  Readonly<{
    ctx: Context;
    handlers: readonly Handler<Context, Principal>[];
    host: string;
    /** Each node has a port of its own, because some clients take two ids at one address for one broker. */
    nodeIds: readonly number[];
    /** The first node's port; the others count up from it. With 0, each gets a free one. */
    basePort: number;
    tls?: SecureContextOptions;
    budget: WorkBudget;
    telemetry: Pick<Telemetry, "log">;
    clock?: Clock;
    limits?: Partial<Limits>;
  }>;

export type Gateway = Readonly<{
  /** By node id. */
  ports: ReadonlyMap<number, number>;
  connectionCount(): number;
  /** Stops accepting, answers the requests in hand, and closes every connection. */
  close(): Promise<void>;
}>;

/** Lets the kernel find a client that vanished, and keeps a load balancer from dropping a quiet connection. */
const keepAliveMs = 60_000;

/** If a port cannot be had, it rejects with that error and holds none. */
export async function startGateway<Context, Principal>(options: GatewayOptions<Context, Principal>): Promise<Gateway> {
  const { host, basePort, nodeIds, telemetry, clock = systemClock } = options;
  const limits = { ...defaultLimits, ...options.limits };
  const ports = new Map<number, number>();
  const settings = { ...options, clock, limits, ports, handlers: byApiKey(options.handlers) };
  const secureContext = options.tls && createSecureContext(options.tls);
  const servers: Server[] = [];
  const connections = new Map<Connection<Context, Principal>, Promise<unknown>>();

  const accept = (socket: Socket, nodeId: number) => {
    if (ports.size < nodeIds.length) {
      // Metadata would leave out the nodes that are not listening yet. The client connects again.
      socket.destroy();
    } else if (connections.size >= limits.connectionsMax) {
      const message = `Refused a Kafka connection: the limit of ${limits.connectionsMax} is reached`;
      telemetry.log("warn", message, { clientAddress: socket.remoteAddress, nodeId });
      socket.destroy();
    } else {
      const stream = secureContext ? new TLSSocket(socket, { isServer: true, secureContext }) : socket;
      const connection = new Connection(stream, nodeId, settings);
      const served = connection.serve().finally(() => connections.delete(connection));
      connections.set(connection, served);
    }
  };

  const close = async () => {
    const stopped = servers.map((server) => new Promise((resolve) => server.close(resolve)));
    for (const connection of connections.keys()) connection.close();
    await Promise.all([...stopped, ...connections.values()]);
  };

  try {
    for (const [index, nodeId] of nodeIds.entries()) {
      const tcp = { allowHalfOpen: true, noDelay: true, keepAlive: true, keepAliveInitialDelay: keepAliveMs };
      const server = createServer(tcp, (socket) => accept(socket, nodeId));
      await once(server.listen(basePort === 0 ? 0 : basePort + index, host), "listening");
      server.on("error", (error) =>
        telemetry.log("error", `Could not accept a Kafka connection: ${error}`, { nodeId }),
      );
      servers.push(server);
      ports.set(nodeId, (server.address() as AddressInfo).port);
    }
  } catch (error) {
    await close();
    throw error;
  }
  return { ports, connectionCount: () => connections.size, close };
}

function byApiKey<Context, Principal>(handlers: readonly Handler<Context, Principal>[]) {
  const byKey = new Map<number, Handler<Context, Principal>>();
  for (const handler of handlers) {
    const { api } = handler;
    if (byKey.has(api.key) || builtInApis.includes(api)) throw new Error(`${api.name} has two handlers`);
    byKey.set(api.key, handler);
  }
  return byKey;
}
