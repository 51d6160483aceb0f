import { requestElection } from "../../engine/admin/operations.ts";
import { readHead } from "../../shared/store/table/heads.ts";

/**
 * Commits `values` on the leader alone, runs `meanwhile`, and then loses them in an unclean election. The topic needs
 * `min.insync.replicas` 1.
 */
export async function commitAndLose({ cluster, ids: [id], append }, values, meanwhile) {
  const { leader } = await cluster.call((ctx) => readHead(ctx, id));
  for (const broker of cluster.stores.keys()) if (broker !== leader) cluster.down.add(broker);
  await append(values);
  await meanwhile();
  cluster.down.clear();
  cluster.down.add(leader);
  await cluster.call((ctx) => requestElection(ctx, id, { type: "unclean", dryRun: false }));
}
