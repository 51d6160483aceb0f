import { CairnlogClient } from "cairnlog";
import { Account, InsufficientFunds } from "./account.mjs";

const log = new CairnlogClient({
  url: process.env.CAIRNLOG_URL ?? "http://127.0.0.1:8080",
  key: process.env.CAIRNLOG_KEY,
});

// The events are the account, so they never expire.
const { name: topic } = await log.admin.createTopic({ name: `account-${Date.now()}`, config: { "retention.ms": -1 } });
await new Account(log, topic).deposit(100);

// Five tellers, each with its own copy of the account, try to pay out 30 cents at the same moment.
const tellers = Array.from({ length: 5 }, () => new Account(log, topic));
const paid = await Promise.all(
  tellers.map(async (account) => {
    try {
      await account.withdraw(30);
      return true;
    } catch (error) {
      if (error instanceof InsufficientFunds) return false;
      throw error;
    }
  }),
);

const replayed = new Account(log, topic);
await replayed.catchUp();
console.log(
  `${tellers.reduce((sum, account) => sum + account.conflicts, 0)} appends lost a race and were decided again.`,
);
console.log(`${paid.filter(Boolean).length} of 5 withdrawals went through. Balance: ${replayed.balanceCents} cents.`);
