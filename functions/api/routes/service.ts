import * as z from "zod";
import { openApiDocument } from "../http/openapi.ts";
import { jsonResponse } from "../http/respond.ts";
import { type Route, route } from "../http/route.ts";

/** Health, and the OpenAPI document of these two routes and `others`. */
export function serviceRoutes(others: readonly Route[]): Route[] {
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
