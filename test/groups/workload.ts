import { announce } from "../../engine/groups/admin.ts";
import { type ResetTarget, resetOffsets } from "../../engine/groups/reset.ts";
import { settleGroup } from "../../engine/groups/settle.ts";
import { Violation } from "../simulator/check/violation.ts";
import type { Work } from "../simulator/kernel/cluster.ts";
import type { Workload } from "../simulator/workload.ts";
import { Ledger } from "./workload/ledger.ts";
import { startMembers } from "./workload/members.ts";
import { startPush } from "./workload/pushed.ts";

const group = "g";

/** Longer than a dead member's session or a dead run's lease, with clock skew and a few sweeps. */
const catchUpMsMax = 240_000;

/** A consumer group, of members that poll or of a push consumer, which an operator resets and pauses. */
export const groupWorkload: Workload = (stage) => {
  const { cluster, checker, hasFaults } = stage;
  const { random } = cluster;
  const ledger = new Ledger(stage, group);
  const consumers = (random.chance(0.55) ? startMembers : startPush)(stage, ledger, group);
  const ask = (work: Work<unknown>) => cluster.invoke("api", work).catch((error) => error);

  async function operate(): Promise<void> {
    for (let orders = random.below(4); orders > 0; orders--) {
      await cluster.sleep(random.spread(200, 20_000));
      if (!hasFaults()) return;
      const ids = ledger.logs.map(({ id }) => id);
      const to = random.pick<ResetTarget>(["earliest", "earliest", "latest", { offset: random.below(40) }]);
      if (random.chance(0.8)) await ask((ctx) => resetOffsets(ctx, { group, ids, to, dryRun: false }));
      else await ask((ctx) => announce(ctx, group, { paused: !ledger.group?.paused }));
    }
  }
  const operator = operate();
  cluster.spawn(operator);

  /** A write that lands after its topic's cursors were removed leaves an item that nothing reads. */
  function clearStrayCursors(): void {
    const deleted = checker.logs.filter((log) => log.deleted).map(({ id }) => id.topicId);
    for (const { pk, sk } of deleted.length > 0 ? cluster.table.items() : []) {
      if (!pk.startsWith("cursors#") || !deleted.some((id) => pk.includes(id))) continue;
      cluster.count("stray cursor");
      cluster.table.delete({ pk, sk });
    }
  }

  return {
    async finish() {
      await operator;
      const giveUpAt = cluster.now + catchUpMsMax;
      for (let pauseMs = 500; ; pauseMs = Math.min(10_000, 2 * pauseMs)) {
        if (ledger.group?.paused) await ask((ctx) => announce(ctx, group, { paused: false }));
        await consumers.advance();
        const missing = ledger.findUnprocessed();
        if (!missing) break;
        if (cluster.now > giveUpAt) throw new Violation("group skip", `the group never processes ${missing}`);
        await cluster.sleep(pauseMs);
      }
      await consumers.stop();
      await ask((ctx) => settleGroup(ctx, group));
      clearStrayCursors();
    },
  };
};
