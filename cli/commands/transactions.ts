import type { Command } from "commander";
import { examples, natural } from "../arguments.ts";
import type { Session } from "../session.ts";
import { table } from "../text.ts";

export function addTransactions(program: Command, session: Session): void {
  const transactions = program
    .command("transactions")
    .description("list open transactions, and abort one")
    .addHelpText("after", examples("transactions", "transactions abort 4503599627370001"));

  transactions
    .command("list", { isDefault: true })
    .description("list the transactions that have not finished")
    .action(async () => {
      const found = await (await session.admin()).listTransactions();
      const lines = table(found, {
        "PRODUCER-ID": (row) => row.producerId,
        "TRANSACTIONAL-ID": (row) => row.transactionalId,
        STATE: (row) => row.state,
        STARTED: (row) => new Date(row.startedAt).toISOString(),
        EXPIRES: (row) => new Date(row.expiresAt).toISOString(),
        TOPICS: (row) => [...new Set(row.partitions.map(({ topic }) => topic))],
      });
      await session.show(found, found.length > 0 ? lines : "No transaction is open.");
    });

  transactions
    .command("abort")
    .argument("<producer-id>", "as the list shows it", natural)
    .description("abort a transaction that holds readers up, without waiting for its timeout")
    .action(async (producerId: number) => {
      const admin = await session.admin();
      await session.confirm(`Abort the open transaction of producer ${producerId}, and discard its records?`);
      await session.show(
        await admin.abortTransaction(producerId),
        `Aborted the transaction of producer ${producerId}.`,
      );
    });
}
