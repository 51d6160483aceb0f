import { log } from "./log.mjs";

const orders = [];
for await (const record of log.consume({ topic: "invoices", stopAtEnd: true })) {
  /** @type {{ order: number }} */
  const invoice = record.json();
  orders.push(invoice.order);
}
console.log(`${orders.length} invoices for ${new Set(orders).size} orders.`);
