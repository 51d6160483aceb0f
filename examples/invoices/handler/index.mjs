import { invoiceFor } from "./invoice.mjs";

/**
 * What it returns is committed together with its offset.
 * @param {{ records: Record<string, { value: string }[]> }} event
 */
export async function handler(event) {
  const orders = Object.values(event.records).flat();
  return orders.map(({ value }) => invoiceFor(JSON.parse(Buffer.from(value, "base64").toString())));
}
