import type { Route } from "../http/route.ts";
import { clusterRoutes } from "./cluster.ts";
import { fetchRoute } from "./fetch.ts";
import { groupRoutes } from "./groups.ts";
import { keyRoutes } from "./keys.ts";
import { partitionRoutes } from "./partitions.ts";
import { produceRoutes } from "./produce.ts";
import { rawRoute } from "./raw.ts";
import { searchRoute } from "./search.ts";
import { topicRoutes } from "./topics.ts";
import { transactionRoutes } from "./transactions.ts";

/** The routes behind a key, in the order of the OpenAPI document. */
export const apiRoutes: readonly Route[] = [
  ...topicRoutes,
  ...produceRoutes,
  rawRoute,
  fetchRoute,
  searchRoute,
  ...partitionRoutes,
  ...groupRoutes,
  ...transactionRoutes,
  ...clusterRoutes,
  ...keyRoutes,
];
