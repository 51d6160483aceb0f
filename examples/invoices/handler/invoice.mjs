import { randomUUID } from "node:crypto";

/**
 * Its id is random, so a second try at one order makes a different invoice. Only one of them is ever committed.
 * @param {{ id: number, cents: number }} order
 */
export function invoiceFor(order) {
  return { topic: "invoices", key: String(order.id), value: { id: randomUUID(), order: order.id, cents: order.cents } };
}
