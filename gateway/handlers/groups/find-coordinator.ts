import { crc32c } from "../../../shared/kafka/crc32c.ts";
import { FindCoordinator } from "../../../shared/kafka/wire/apis.ts";
import { authorize, onGroup, onTransaction } from "../../../shared/protocol/scopes.ts";
import { type GatewayCall, handler, type Node, nodesOf } from "../../context.ts";
import { KafkaError, statusOf, success } from "../../errors.ts";

const keyTypes = { group: 0, transactionalId: 1 };

/** Any node would do. Each key always gets the same one, because a client reconnects when its coordinator changes. */
export function coordinatorOf(call: GatewayCall, key: string): Node | undefined {
  const nodes = nodesOf(call).sort((a, b) => a.nodeId - b.nodeId);
  return nodes[(crc32c(Buffer.from(key)) >>> 0) % nodes.length];
}

export const findCoordinator = handler(FindCoordinator, async ({ key, keyType }, call) => {
  try {
    if (keyType === keyTypes.group) authorize(call.principal, onGroup("describe", key));
    else if (keyType === keyTypes.transactionalId) authorize(call.principal, onTransaction("describe", key));
    else throw new KafkaError("INVALID_REQUEST", `Unknown key type ${keyType}`);
    return { ...success, ...coordinatorOf(call, key) };
  } catch (error) {
    return { ...statusOf(error, keyType === keyTypes.group ? "group" : "transaction"), nodeId: -1, port: -1 };
  }
});
