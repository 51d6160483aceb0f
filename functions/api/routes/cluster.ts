import * as z from "zod";
import { listBrokers, setBrokerState } from "../../../engine/service/brokers.ts";
import { describeFormat, upgradeLog } from "../../../engine/service/format.ts";
import { listPartitions } from "../../../engine/service/partitions.ts";
import { healthIssues } from "../../../shared/protocol/health.ts";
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

const logFormat = z
  .object({
    format: z.int().describe("The newest storage format that may be written."),
    newest: z.int().describe("The newest that this release knows."),
  })
  .meta({ id: "LogFormat" });

export const clusterRoutes = [
  route({
    method: "GET",
    path: "/v1/format",
    operationId: "describeFormat",
    tag,
    summary: "Show the log's storage format",
    response: logFormat,
    needs: describeFormat.needs,
    handle: (call) => describeFormat(call, {}),
  }),
  route({
    method: "POST",
    path: "/v1/format/upgrade",
    operationId: "upgradeFormat",
    tag,
    summary: "Allow the newest storage format",
    description: "It cannot be undone, and an older release can then no longer run the log. A repeat changes nothing.",
    audited: true,
    response: logFormat,
    needs: upgradeLog.needs,
    handle: (call) => upgradeLog(call, {}),
  }),
  route({
    method: "GET",
    path: "/v1/brokers",
    operationId: "listBrokers",
    tag,
    summary: "List brokers",
    query: pagingQuery.extend({ cursor: z.int().optional().describe("The `nextCursor` of the page before.") }),
    response: z.object({ brokers: z.array(broker), nextCursor }),
    needs: listBrokers.needs,
    async handle(call) {
      const { limit, cursor = 0 } = call.query;
      const rest = (await listBrokers(call, {})).filter(({ id }) => id >= cursor);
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
    needs: setBrokerState.needs,
    handle: (call) => setBrokerState(call, call.params, call.body.state),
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
    needs: "anyKey",
    handle: ({ query: { health, broker, ...paging }, ...call }) => listPartitions(call, { health, broker }, paging),
  }),
];
