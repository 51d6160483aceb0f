import { log } from "./log.mjs";

const orders = Array.from({ length: 1_200 }, (_, id) => ({ key: String(id), value: { id, cents: 100 + id } }));
await log.produce("orders", orders);
console.log(`Placed ${orders.length} orders.`);
