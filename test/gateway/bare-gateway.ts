import { onTestFinished } from "vitest";
import { handlerFactory } from "../../gateway/handler.ts";
import { startGateway } from "../../gateway/server.ts";
import { WorkBudget } from "../../shared/work-budget.ts";
import { connect } from "./client.ts";

export const handler = handlerFactory<string, string>();

/** A gateway with no engine behind it, only the given handlers. It and its clients end with the test. */
export async function bareGateway(handlers = [], options = {}) {
  const logged: string[] = [];
  const budget = options.budget ?? new WorkBudget(64 * 1024 * 1024);
  const gateway = await startGateway({
    ctx: "context",
    handlers,
    host: "127.0.0.1",
    basePort: 0,
    nodeIds: [1],
    anonymous: "anyone",
    authenticate: async () => undefined,
    budget,
    telemetry: { log: (_level, message) => logged.push(message) },
    ...options,
  });
  const clients = [];
  onTestFinished(async () => {
    for (const client of clients) client.close();
    await gateway.close();
  });
  const open = async (clientOptions = {}, nodeId = 1) => {
    const client = await connect(gateway.ports.get(nodeId), clientOptions);
    clients.push(client);
    return client;
  };
  return { gateway, logged, budget, open };
}

export function gate() {
  let open: () => void;
  const opened = new Promise<void>((resolve) => {
    open = resolve;
  });
  return { open, opened };
}

/** A clock that moves only when told to. */
export function manualClock() {
  let now = 0;
  const timers = new Set<{ at: number; fire: () => void }>();
  return {
    now: () => now,
    after(delayMs: number, fire: () => void) {
      const timer = { at: now + delayMs, fire };
      timers.add(timer);
      return () => void timers.delete(timer);
    },
    advance(ms: number) {
      now += ms;
      for (const timer of [...timers]) if (timer.at <= now && timers.delete(timer)) timer.fire();
    },
    get pending() {
      return timers.size;
    },
  };
}
