import assert from "node:assert/strict";
import { beginTransaction, connectTo } from "./kafka.ts";
import { button, confirm, eventually, link, offsetsOn, record, screenshot, shows, showsOffsets } from "./page.ts";
import { numbered, scene } from "./scene.ts";

scene("an open transaction is seen everywhere, and can be aborted", async ({ page, admin, produce, server, open }) => {
  await admin.createTopic({ name: "orders" });
  await produce("orders", numbered(6));
  const client = await connectTo(server);
  const producerId = await beginTransaction(client, "payments/1", "orders", Array(60).fill("undecided"));
  client.close();

  await open("topics/orders/0");
  await shows(page, "Last stable offset 6");
  await shows(page, "High watermark 66");
  await screenshot(page, "replicas-transaction");
  await link(page, "Records").click();
  await showsOffsets(page, 5, 0);
  await shows(page, "holds back 60 offsets");
  assert.ok(await button(page, "Newer").isDisabled());

  await link(page, "open transaction").click();
  await shows(page.getByRole("row", { name: "payments/1" }), "orders / 0");
  await screenshot(page, "transactions");
  await confirm(page, `Abort the transaction of producer ${producerId}`, "Abort");
  await shows(page, "No open transactions");

  // The log now ends in more than a page of aborted records, and a marker.
  await open("topics/orders/0/records");
  await shows(page, "offsets 0 to 66");
  await showsOffsets(page, 5, 0);
  await produce("orders", numbered(1));
  await eventually(async () => assert.deepEqual(await offsetsOn(page), [67, 5, 4, 3, 2, 1, 0]));
  await open("topics/orders/0/records?offset=7");
  await shows(page, "There is no record to show at offset 7");
  await page.getByLabel("Include open and aborted").click();
  await shows(record(page, 7), "undecided");
});
