import { lookup } from "node:dns/promises";
import { once, setMaxListeners } from "node:events";
import { createServer, STATUS_CODES } from "node:http";
import { createServer as createTlsServer } from "node:https";
import { type AddressInfo, isIPv6, type Socket } from "node:net";
import type { Duplex } from "node:stream";
import { getRequestListener } from "@hono/node-server";
import { looksLikeKafka } from "../gateway/sniff.ts";
import { systemClock } from "../shared/clock.ts";
import type { Telemetry } from "../shared/ports/services.ts";
import { within } from "../shared/waiting.ts";
import type { FrontSettings } from "./options.ts";
import { StartupError } from "./startup-error.ts";
import type { Certificate } from "./tls.ts";

/** Longer than clients keep an idle connection, so that they close it first and never send into a closed one. */
const keepAliveMs = 75_000;
const drainPollMs = 20;

/** The address that `host` names. */
export async function addressToBind({ host }: FrontSettings, needsKeys: boolean): Promise<string> {
  const { address } = await lookup(host.replace(/^\[(.*)\]$/, "$1")).catch(() => {
    throw new StartupError(`--host ${host} is neither an address nor a known name`);
  });
  if (needsKeys || address.startsWith("127.") || address === "::1") return address;
  throw new StartupError(`--host ${host} is not loopback, so it needs a key: set CAIRNLOG_ADMIN_KEY`);
}

function whyNotListening(error: NodeJS.ErrnoException, { host, port }: FrontSettings): string {
  if (error.code === "EADDRINUSE") return `port ${port} is in use on ${host}; pass another --port, or 0 for a free one`;
  if (error.code === "EADDRNOTAVAIL") return `--host ${host} is not an address of this machine`;
  return `cannot listen on ${host} port ${port}: ${error.code ?? error.message}`;
}

export type Connection = Readonly<{ ended?: AbortSignal }>;

/** A client that has gone looks the same as one that has only closed its sending side, so both are still answered. */
function endOf(socket: Socket): AbortSignal {
  const ended = new AbortController();
  // Each pipelined long poll listens.
  setMaxListeners(0, ended.signal);
  socket.once("end", () => ended.abort()).once("close", () => ended.abort());
  return ended.signal;
}

const clientErrorStatuses: Readonly<Record<string, number>> = {
  HPE_HEADER_OVERFLOW: 431,
  HPE_CHUNK_EXTENSIONS_OVERFLOW: 413,
  ERR_HTTP_REQUEST_TIMEOUT: 408,
};

/** Answers what is not HTTP as Node would, and says so if it is a Kafka client. */
function refuseClient(telemetry: Telemetry, error: Error & { code?: string; rawPacket?: Buffer }, socket: Duplex) {
  if (error.rawPacket && looksLikeKafka(error.rawPacket)) {
    telemetry.log("warn", "A Kafka client connected to the HTTP port; use the Kafka port, which GET /v1/kafka names");
  } else if (socket.writable) {
    const status = clientErrorStatuses[error.code ?? ""] ?? 400;
    socket.write(`HTTP/1.1 ${status} ${STATUS_CODES[status]}\r\nConnection: close\r\n\r\n`);
  }
  socket.destroy();
}

export async function listen(
  answer: (request: Request, connection: Connection) => Response | Promise<Response>,
  { address, tls, telemetry }: Readonly<{ address: string; tls: Certificate | undefined; telemetry: Telemetry }>,
  settings: FrontSettings,
): Promise<Readonly<{ url: string; close(drainMs: number): Promise<void> }>> {
  const connections = new WeakMap<Socket, Connection>();
  const options = { keepAliveTimeout: keepAliveMs };
  const listener = getRequestListener(
    (request, { incoming }) => answer(request, connections.get(incoming.socket) ?? {}),
    { overrideGlobalObjects: !settings.embedded },
  );
  const server = tls ? createTlsServer({ ...options, ...tls }, listener) : createServer(options, listener);
  server.on("clientError", (error, socket) => refuseClient(telemetry, error, socket));
  server.on(tls ? "secureConnection" : "connection", (socket: Socket) =>
    connections.set(socket, { ended: endOf(socket) }),
  );
  // Otherwise Node drops the answer to a client that closes its sending side after the request, as `nc -N` does.
  Object.assign(server, { httpAllowHalfOpen: true });
  await once(server.listen(settings.port, address), "listening").catch((error: NodeJS.ErrnoException) => {
    throw new StartupError(whyNotListening(error, settings), { cause: error });
  });
  const host = isIPv6(settings.host) ? `[${settings.host}]` : settings.host;
  return {
    url: `${tls ? "https" : "http"}://${host}:${(server.address() as AddressInfo).port}`,
    /** Requests under way get `drainMs` to finish. A long poll is not waited out. */
    async close(drainMs) {
      const closed = once(server.close(), "close");
      const closing = setInterval(() => server.closeIdleConnections(), drainPollMs);
      await within(systemClock, drainMs, closed);
      clearInterval(closing);
      server.closeAllConnections();
      await closed;
    },
  };
}
