import type { GatewayHandler } from "../../context.ts";
import { describeProducers, describeTransactions, listTransactions } from "./describe.ts";
import { initProducerId } from "./init-producer-id.ts";
import { addOffsetsToTxn, addPartitionsToTxn, endTxn, txnOffsetCommit } from "./steps.ts";

export const transactionHandlers: readonly GatewayHandler[] = [
  initProducerId,
  addPartitionsToTxn,
  addOffsetsToTxn,
  txnOffsetCommit,
  endTxn,
  listTransactions,
  describeTransactions,
  describeProducers,
];
