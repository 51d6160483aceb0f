import { type AgentOptions, type ClientRequest, Agent as HttpAgent } from "node:http";
import { Agent as HttpsAgent } from "node:https";
import type { Socket } from "node:net";
import { systemClock } from "../clock.ts";
import { clientDefaults } from "./calls.ts";

/** Whose stores to reach. On AWS the environment says. */
export type Account = Readonly<{ region?: string; profile?: string }>;

/** S3, the quickest to do so, closes a connection that has been idle for about 20 seconds. */
const reuseWithinMsDefault = 15_000;

/**
 * What every SDK client here is made with. A frozen function misses the end of its idle connections, and a call sent on
 * a dead one has an unknown outcome. So a connection is reused only within `reuseWithinMs` of its last call's start.
 */
export function clientSettings(reuseWithinMs = reuseWithinMsDefault) {
  const options: AgentOptions = { ...clientDefaults.requestHandler.httpsAgent, keepAlive: true };
  const requestHandler = {
    httpAgent: closingIdle(new HttpAgent(options), reuseWithinMs),
    httpsAgent: closingIdle(new HttpsAgent(options), reuseWithinMs),
  };
  return { ...clientDefaults, requestHandler };
}

/** Node calls this on an agent for each request. Its types leave it out. */
type TakesRequests = { addRequest(request: ClientRequest, ...rest: unknown[]): void };

/** Compares times as each call begins. The agent's own `timeout` is a timer, and timers do not run while frozen. */
function closingIdle<Agent extends HttpAgent>(agent: Agent, reuseWithinMs: number): Agent {
  const usedAt = new WeakMap<Socket, number>();
  const pool = agent as Agent & TakesRequests;
  const addRequest = pool.addRequest.bind(agent);
  pool.addRequest = (request, ...rest) => {
    const now = systemClock.now();
    for (const socket of Object.values(agent.freeSockets).flatMap((sockets) => sockets ?? [])) {
      if (now - (usedAt.get(socket) ?? 0) >= reuseWithinMs) socket.destroy();
    }
    request.once("socket", (socket) => usedAt.set(socket, now));
    addRequest(request, ...rest);
  };
  return agent;
}
