import type { Route } from "../http/route.ts";

/** The routes behind a key, in the order of the OpenAPI document. */
export const apiRoutes: readonly Route[] = [];
