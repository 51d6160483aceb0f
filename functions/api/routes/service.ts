import * as z from "zod";
import { LogError } from "../../../shared/errors.ts";
import { openApiDocument } from "../http/openapi.ts";
import { jsonResponse } from "../http/respond.ts";
import { type Route, route } from "../http/route.ts";

/** Where the host's Kafka gateway is, if it has one, for a caller who reached the API at this host name. */
export type BootstrapServers = (reachedAt: string) => Promise<string | undefined>;

/** Health, the Kafka address, and the OpenAPI document of these routes and `others`. */
export function serviceRoutes(others: readonly Route[], gateway?: BootstrapServers): Route[] {
  let document: string | undefined;
  const routes: Route[] = [
    route({
      method: "GET",
      path: "/v1/health",
      operationId: "getHealth",
      tag: "Service",
      summary: "Check that the API answers",
      description: "It reads no store. For the log's health, list brokers and partitions.",
      needs: "nothing",
      response: z.object({ status: z.literal("ok") }),
      handle: async () => ({ status: "ok" as const }),
    }),
    route({
      method: "GET",
      path: "/v1/kafka",
      operationId: "getKafka",
      tag: "Service",
      summary: "Get the address for Kafka clients",
      description: "The value for a client's `bootstrap.servers`. It answers 404 where there is no Kafka gateway.",
      needs: "anyKey",
      response: z.object({ bootstrapServers: z.string() }),
      async handle({ request }) {
        const bootstrapServers = await gateway?.(new URL(request.url).hostname);
        if (bootstrapServers === undefined) throw new LogError("NOT_FOUND", "This log has no Kafka gateway");
        return { bootstrapServers };
      },
    }),
    route({
      method: "GET",
      path: "/v1/openapi.json",
      operationId: "getOpenApi",
      tag: "Service",
      summary: "Get this document",
      needs: "nothing",
      response: z.looseObject({ openapi: z.string() }),
      async handle() {
        document ??= JSON.stringify(openApiDocument([...routes, ...others]));
        return jsonResponse(document);
      },
    }),
  ];
  return routes;
}
