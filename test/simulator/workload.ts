import type { Topic } from "../../shared/protocol/topic.ts";
import type { Checker } from "./check/checker.ts";
import type { Cluster } from "./kernel/cluster.ts";
import type { Delivery } from "./kernel/pumps.ts";

/** What a workload is given once the seed's topics exist. Draw every random choice from `cluster.random`. */
export type Stage = Readonly<{
  cluster: Cluster;
  checker: Checker;
  /** As they were created. An operator may since have changed one, or deleted it and made another of the same name. */
  topics: readonly [Topic, ...Topic[]];
  /** Loses, repeats and delays events while faults last. */
  delivery: Delivery;
  /** True until the faults stop. */
  hasFaults(): boolean;
}>;

/**
 * More clients for a seed. It starts them with `cluster.spawn`, and reports a broken promise by throwing `Violation`.
 */
export type Workload = (stage: Stage) => Readonly<{
  /** Called once every partition has healed and no more records will come: read to the end, check, and go quiet. */
  finish(): Promise<void>;
}>;

/** Further clients that take their turns among the seed's producers and readers, and count toward its requests. */
export type Clients = Readonly<{
  /** Each is one client's next piece of work. */
  operations: readonly (() => Promise<unknown>)[];
  /** Called once every partition has healed: end what is under way, check, and go quiet. */
  finish(): Promise<void>;
}>;
