import type { Clock, Random } from "../clock.ts";
import type { BrokerId } from "../protocol/head.ts";
import { StoreError } from "../store-error.ts";
import type { Tuning } from "../tuning.ts";
import type { Caches } from "./caches.ts";
import type { Followers } from "./followers.ts";
import type { ObjectStore } from "./objects.ts";
import type { Appender, Queue, Tasks, Telemetry, Watcher } from "./services.ts";
import type { Table } from "./table.ts";

export type BrokerPlacement = Readonly<{
  id: BrokerId;
  /** Brokers with the same domain fail together. */
  domain: string;
  /** In another Region, so never a preferred leader. */
  remote: boolean;
}>;

export type Broker = BrokerPlacement & Readonly<{ objects: ObjectStore }>;

/** All that a role can reach. Lambda, the local server and the simulator differ only in how they fill it. */
export type Context = Readonly<{
  table: Table;
  brokers: ReadonlyMap<BrokerId, Broker>;
  /** Absent with direct replication, where the follower role runs in the caller's process. */
  followers?: Followers;
  /** Only a long-lived process has this. Without it each request makes its own appends. */
  groupCommit?: Appender;
  queue: Queue;
  tasks: Tasks;
  watcher: Watcher;
  clock: Clock;
  random: Random;
  telemetry: Telemetry;
  tuning: Tuning;
  caches: Caches;
}>;

/** A broker that this deployment does not know, perhaps not yet, is one whose store refuses every call. */
export function objectsOf(ctx: Context, id: BrokerId): ObjectStore {
  const objects = ctx.brokers.get(id)?.objects;
  if (objects) return objects;
  const refuse = () => Promise.reject(new StoreError("refused", `broker ${id} is not configured`));
  return { put: refuse, get: refuse, list: refuse, listFolders: refuse, delete: refuse };
}
