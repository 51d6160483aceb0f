// A key's scopes, as the bit field of ACL operations that Kafka's tools show.
import { type Action, allows, onEverything, onTopic, type Principal } from "../../shared/protocol/scopes.ts";

const [read, write, create, remove, alter, describe, describeConfigs, alterConfigs] = [3, 4, 5, 6, 7, 8, 10, 11];

/** What a response holds when the client did not ask. */
export const notAsked = -(2 ** 31);

type Grants = readonly (readonly [Action, readonly number[]])[];

const onATopic: Grants = [
  ["describe", [describe, describeConfigs]],
  ["produce", [write]],
  ["consume", [read]],
  ["admin", [create, remove, alter, alterConfigs]],
];

const onTheCluster: Grants = [
  ["describe", [describe, describeConfigs]],
  ["admin", [create, alter, alterConfigs]],
];

function bitsOf(grants: Grants, isAllowed: (action: Action) => boolean): number {
  const operations = grants.flatMap(([action, granted]) => (isAllowed(action) ? granted : []));
  return operations.reduce((bits, operation) => bits | (1 << operation), 0);
}

export const topicOperations = (caller: Principal, topic: string): number =>
  bitsOf(onATopic, (action) => allows(caller, onTopic(action, topic)));

export const clusterOperations = (caller: Principal): number =>
  bitsOf(onTheCluster, (action) => allows(caller, onEverything(action)));
