import type { Command } from "commander";
import { pause } from "../../client/retry.ts";
import { examples, natural, naturals } from "../arguments.ts";
import { partitionColumns } from "../partition-table.ts";
import type { Session } from "../session.ts";
import { table } from "../text.ts";

type Flags = Readonly<{ partition: number; replicas: number[]; wait?: boolean }>;

const lookEveryMs = 500;

export function addReassign(program: Command, session: Session): void {
  program
    .command("reassign <topic>")
    .description("move a partition to other brokers")
    .requiredOption("-p, --partition <number>", "the partition", natural)
    .requiredOption("--replicas <brokers>", "where it is to be, preferred leader first", naturals)
    .option("--wait", "return only when the move is over")
    .addHelpText("after", examples("reassign orders -p 0 --replicas 4,2,3 --wait"))
    .action(async (topic: string, { partition, replicas, wait }: Flags) => {
      const admin = await session.admin();
      let state = await admin.describePartition(topic, partition);
      const copies = (state.targetReplicas ?? state.replicas).length;
      if (replicas.length < copies) {
        await session.confirm(`Keep only ${replicas.length} of the ${copies} copies of ${topic}-${partition}?`);
      }
      state = await admin.reassign(topic, partition, replicas);
      while (wait && state.targetReplicas) {
        await pause(lookEveryMs);
        state = await admin.describePartition(topic, partition);
      }
      const outcome = state.targetReplicas ? "The move goes on in the background." : "The move is over.";
      await session.show(state, [...table([state], partitionColumns), outcome]);
    });
}
