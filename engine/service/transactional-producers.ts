// What a Kafka producer with a transactional id does. Each operation needs `produce` on that id.
import { LogError, quote } from "../../shared/errors.ts";
import type { Outcome } from "../../shared/protocol/claims.ts";
import type { MemberOfGeneration } from "../../shared/protocol/groups/classic/requests.ts";
import { authorize, onGroup, onTransaction } from "../../shared/protocol/scopes.ts";
import type { ProducerIdentity } from "../../shared/protocol/transaction.ts";
import { refuseIfFrozen } from "../../shared/store/table/restore-guard.ts";
import { Deadline } from "../../shared/waiting.ts";
import { commitInTransaction } from "../groups/classic/transactional-offsets.ts";
import * as coordinator from "../transactions/coordinator.ts";
import type { Call, PartitionName } from "./call.ts";
import { classicOperation } from "./classic-members.ts";
import { checkCommits, isFound, lookUp, type SentCommit } from "./classic-offsets.ts";

/** It is stored in the transaction's item, and listed. */
const transactionalIdBytesMax = 1_000;
/** Past this the markers are left to the sweep, and the client is answered in time. */
const requestMsMax = 15_000;

async function admit({ ctx, caller, signal }: Call, name: string): Promise<coordinator.TransactionCall> {
  authorize(caller, onTransaction("produce", name));
  if (name === "" || Buffer.byteLength(name) > transactionalIdBytesMax) {
    throw new LogError(
      "INVALID_REQUEST",
      `A transactional id has 1 to ${transactionalIdBytesMax} bytes, unlike ${quote(name)}`,
    );
  }
  await refuseIfFrozen(ctx);
  return { ctx, signal, deadline: new Deadline(ctx.clock, requestMsMax) };
}

export async function initProducer(call: Call, init: coordinator.Init): Promise<ProducerIdentity> {
  return coordinator.initProducer(await admit(call, init.name), init);
}

/** Gives each partition's refusal, if any. If there is one, no partition is added. Needs `produce` on the topics. */
export async function addPartitions(call: Call, producer: ProducerIdentity, names: readonly PartitionName[]) {
  const admitted = await admit(call, producer.name);
  const partitions = await lookUp(call, "produce", names);
  if (partitions.every(isFound)) await coordinator.addToTransaction(admitted, producer, { partitions });
  return partitions.map((id) => (isFound(id) ? undefined : id));
}

/** It only opens the transaction. Each cursor joins it when its offset is committed. */
export async function addGroup(call: Call, producer: ProducerIdentity, group: string): Promise<void> {
  const admitted = await admit(call, producer.name);
  authorize(call.caller, onGroup("consume", group));
  await coordinator.addToTransaction(admitted, producer, {});
}

export const commitOffsets = classicOperation(
  "consume",
  async (call, group, producer: ProducerIdentity, member: MemberOfGeneration, offsets: readonly SentCommit[]) => {
    const admitted = await admit(call, producer.name);
    return checkCommits(call, offsets, (commits) =>
      commitInTransaction(admitted, producer, { ...member, group }, commits),
    );
  },
);

export async function endTransaction(call: Call, producer: ProducerIdentity, outcome: Outcome): Promise<void> {
  return coordinator.endTransaction(await admit(call, producer.name), producer, outcome);
}
