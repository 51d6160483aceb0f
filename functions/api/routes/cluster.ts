import * as z from "zod";
import { listPartitions } from "../../../engine/admin/describe.ts";
import { setBrokerState } from "../../../engine/admin/operations.ts";
import { listVisible } from "../../../engine/service/visible.ts";
import { healthIssues } from "../../../shared/protocol/health.ts";
import { allows, onEverything, onTopic } from "../../../shared/protocol/scopes.ts";
import { checkBrokerIsKnown, readBrokers } from "../../../shared/store/table/brokers.ts";
import { route } from "../http/route.ts";
import { brokerId, nextCursor, pagingQuery } from "../http/schemas.ts";
import { partitionState } from "./partition-state.ts";

const tag = "Cluster";

const broker = z
  .object({
    id: brokerId,
    state: z.enum(["online", "draining", "offline"]).describe("What was asked."),
    healthy: z.boolean().describe("What was seen."),
    lastError: z.string().nullable(),
  })
  .meta({ id: "Broker" });

export const clusterRoutes = [
  route({
    method: "GET",
    path: "/v1/brokers",
    operationId: "listBrokers",
    tag,
    summary: "List brokers",
    query: pagingQuery.extend({ cursor: z.int().optional().describe("The `nextCursor` of the page before.") }),
    response: z.object({ brokers: z.array(broker), nextCursor }),
    needs: () => onEverything("describe"),
    async handle({ ctx, query: { limit, cursor = 0 } }) {
      const rest = (await readBrokers(ctx)).filter(({ id }) => id >= cursor);
      return { brokers: rest.slice(0, limit), nextCursor: rest[limit]?.id.toString() };
    },
  }),
  route({
    method: "PUT",
    path: "/v1/brokers/{id}",
    operationId: "setBrokerState",
    tag,
    summary: "Take a broker offline, or bring it back",
    description: "It is `draining` until its leaders have moved, and loses nothing.",
    audited: true,
    params: z.object({ id: brokerId }),
    body: z.strictObject({ state: z.enum(["online", "offline"]) }),
    response: broker,
    needs: () => onEverything("admin"),
    handle: ({ ctx, params, body }) => setBrokerState(ctx, params.id, body.state),
  }),
  route({
    method: "GET",
    path: "/v1/partitions",
    operationId: "listPartitions",
    tag,
    summary: "List the partitions that the caller may describe, across topics",
    query: pagingQuery.extend({
      health: z.enum(healthIssues).optional(),
      broker: brokerId.optional().describe("Only those with a replica on this broker."),
    }),
    response: z.object({ partitions: z.array(partitionState.extend({ topic: z.string() })), nextCursor }),
    needs: "handler",
    async handle({ ctx, caller, query: { health, broker, ...first } }) {
      if (allows(caller, onTopic("describe", "*"))) return listPartitions(ctx, { health, broker }, first);
      if (broker !== undefined) checkBrokerIsKnown(ctx, broker);
      // The broker is matched here, or a cursor could stop at a hidden partition that is not on it.
      const { items, nextCursor } = await listVisible(first, async (paging) => {
        const { partitions, nextCursor } = await listPartitions(ctx, { health }, paging);
        const items = partitions.filter(
          ({ topic, replicas }) =>
            allows(caller, onTopic("describe", topic)) &&
            (broker === undefined || replicas.some((replica) => replica.broker === broker)),
        );
        return { items, nextCursor };
      });
      return { partitions: items, nextCursor };
    },
  }),
];
