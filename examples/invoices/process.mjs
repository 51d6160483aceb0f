import { invoiceFor } from "./handler/invoice.mjs";
import { log } from "./log.mjs";

// With an instance id, a restart takes its own place at once, and does not wait for the old session to expire.
const options = { topics: ["orders"], group: "billing", instanceId: "billing-1", maxRecords: 30, stopAtEnd: true };

await log.process(options, (records) => {
  console.log(`Invoicing ${records.length} orders.`);
  return records.map((order) => invoiceFor(order.json()));
});
