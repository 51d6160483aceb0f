import {
  identifyTransactionalCommitter,
  type MemberOfGeneration,
} from "../../../shared/protocol/groups/classic/requests.ts";
import { GroupRefusal } from "../../../shared/protocol/groups/classic/state.ts";
import { hasPartition } from "../../../shared/protocol/groups/group.ts";
import type { ProducerIdentity } from "../../../shared/protocol/transaction.ts";
import type { TransactionCall } from "../../transactions/coordinator.ts";
import { commitOffsets } from "../../transactions/offsets.ts";
import { contend } from "../contend.ts";
import { admitCommit, type PartitionCommit } from "./offsets.ts";
import { findView } from "./view.ts";

/** Kafka's TxnOffsetCommit. The offsets stay pending until the producer's transaction ends. */
export async function commitInTransaction(
  call: TransactionCall,
  producer: ProducerIdentity,
  { group: name, ...identity }: MemberOfGeneration & Readonly<{ group: string }>,
  commits: readonly PartitionCommit[],
): Promise<void> {
  const { ctx } = call;
  const ids = commits.map(({ id }) => id);
  const group = await contend(ctx, name, () => admitCommit(ctx, name, identity, ids, identifyTransactionalCommitter));
  const offsets = commits
    .filter(({ id, offset }) => offset >= 0 && hasPartition(group, id))
    .map(({ id, metadata, ...position }) => ({ group, id, position, metadata: metadata || undefined }));
  await commitOffsets(call, producer, offsets, async () => {
    const view = await findView(ctx, name);
    if (view?.group.id !== group.id) throw new GroupRefusal("ILLEGAL_GENERATION");
    identifyTransactionalCommitter(view.classic, identity);
  });
}
