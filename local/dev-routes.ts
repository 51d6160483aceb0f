import * as z from "zod";
import { type Route, route } from "../functions/api/http/route.ts";
import { LogError } from "../shared/errors.ts";
import type { BrokerId } from "../shared/protocol/head.ts";
import { onEverything } from "../shared/protocol/scopes.ts";
import { unknownBroker } from "../shared/store/table/brokers.ts";
import type { FaultyObjects } from "./objects/faulty-objects.ts";
import type { LmdbQueue } from "./queue/lmdb-queue.ts";

const mode = z.enum(["down", "slow", "wipe", "none"]);
const faultState = z.object({ broker: z.int(), mode, delayMs: z.int() });
const deadLetters = z.object({ count: z.int() });

const forAdmins = { tag: "Local", needs: () => onEverything("admin") };

const stateOf = (broker: BrokerId, { fault }: FaultyObjects) => ({ broker, delayMs: 0, ...fault });

/** The routes that only the local server has. */
export function devRoutes(stores: ReadonlyMap<BrokerId, FaultyObjects>, queue: LmdbQueue): Route[] {
  return [
    route({
      ...forAdmins,
      method: "PUT",
      path: "/dev/brokers/{id}/fault",
      operationId: "setFault",
      summary: "Make a broker's store fail, or work again",
      audited: true,
      params: z.object({ id: z.int() }),
      body: z.strictObject({ mode, delayMs: z.int().min(0).optional() }),
      response: faultState,
      async handle({ ctx, params: { id }, body: { mode, delayMs } }) {
        const store = stores.get(id);
        if (!store) throw unknownBroker(ctx, id);
        if (mode === "wipe") await store.wipe();
        else if (mode !== "slow") store.setFault({ mode });
        else if (delayMs !== undefined) store.setFault({ mode, delayMs });
        else throw new LogError("INVALID_REQUEST", 'The mode "slow" needs the field "delayMs"');
        return stateOf(id, store);
      },
    }),
    route({
      ...forAdmins,
      method: "GET",
      path: "/dev/faults",
      operationId: "listFaults",
      summary: "Show each broker's fault",
      response: z.object({ faults: z.array(faultState) }),
      handle: async () => ({ faults: Array.from(stores, ([id, store]) => stateOf(id, store)) }),
    }),
    route({
      ...forAdmins,
      method: "GET",
      path: "/dev/dead-letters",
      operationId: "countDeadLetters",
      summary: "Count the acks=0 requests that could not be delivered",
      response: deadLetters,
      handle: async () => ({ count: queue.countDeadLetters() }),
    }),
    route({
      ...forAdmins,
      method: "POST",
      path: "/dev/dead-letters/redrive",
      operationId: "redriveDeadLetters",
      summary: "Queue them again",
      audited: true,
      response: deadLetters,
      handle: async () => ({ count: await queue.redrive() }),
    }),
  ];
}
