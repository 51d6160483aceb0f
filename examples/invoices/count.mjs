import { log } from "./log.mjs";

const orders = [];
for await (const invoice of log.consume({ topic: "invoices", stopAtEnd: true })) orders.push(invoice.json().order);
console.log(`${orders.length} invoices for ${new Set(orders).size} orders.`);
