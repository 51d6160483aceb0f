import assert from "node:assert/strict";
import { partitionForKey } from "../../client/partitioner.ts";
import { broker, button, link, record, screenshot, shows, textbox } from "./page.ts";
import { scene } from "./scene.ts";

scene("a produced record keeps every digit, stored and shown", async ({ page, admin, server, open }) => {
  const value = '{"id": 9007199254740993, "price": 1.10}';
  await admin.createTopic({ name: "orders" });
  await open("topics/orders/0/records");
  await shows(page, "No records to read");
  await page.getByRole("textbox", { name: "Key" }).fill("user-1");
  await textbox(page, "Value").fill(value);
  await page.getByLabel("Headers").fill("trace: a:1\n\ntrace: b2");
  await button(page, "Produce").click();
  await shows(page, "Committed at offset 0");

  await record(page, 0).waitFor();
  assert.deepEqual(await record(page, 0).locator("dd").allTextContents(), ["user-1", value, "trace: a:1", "trace: b2"]);
  const stored = await fetch(`${server.url}/v1/topics/orders/partitions/0/records`);
  assert.ok((await stored.text()).includes(value));

  await page.getByLabel("Value format").selectOption("Tombstone");
  await button(page, "Produce").click();
  await shows(record(page, 1), "tombstone");
  await screenshot(page, "records");
});

scene(
  "after a lost answer the record may have been stored, until a retry settles it",
  async ({ page, admin, open }) => {
    await admin.createTopic({ name: "orders" });
    await open("topics/orders/0/records");
    const loseAnswer = (route) => route.fetch().then(() => route.abort());
    const json = { code: "THROTTLED", detail: "Too many requests", retriable: true, written: "no" };
    const throttle = (route) => route.fulfill({ status: 429, json });
    async function produceThrough(handler, outcome) {
      await page.route(/orders\/records/, handler, { times: 1 });
      await button(page, "Produce").click();
      await shows(page.getByRole("alert"), outcome);
    }
    await textbox(page, "Value").fill("once");
    await produceThrough(throttle, /THROTTLED.*Nothing was stored/);
    await produceThrough(loseAnswer, /does not answer.*may have been stored/);
    await produceThrough(throttle, /THROTTLED.*may have been stored/);
    await button(page, "Produce").click();
    await shows(page, "Committed at offset 0");
    assert.equal((await admin.describePartition("orders", 0)).logEndOffset, 1);
  },
);

scene("a keyed record and its tombstone go to the key's partition", async ({ page, admin, open }) => {
  const home = partitionForKey("user-1", 3);
  const viewed = (home + 1) % 3;
  await admin.createTopic({ name: "orders", partitions: 3 });
  await open(`topics/orders/${viewed}/records`);
  async function lands(offset, partition) {
    await button(page, "Produce").click();
    await shows(page, `Committed at offset ${offset} of partition ${partition}.`);
  }
  await textbox(page, "Value").fill("v");
  await lands(0, viewed);
  await textbox(page, "Key").fill("user-1");
  await lands(0, home);
  await page.getByLabel("Value format").selectOption("Tombstone");
  await lands(1, home);
  await page.getByRole("spinbutton", { name: "Partition" }).fill(`${viewed}`);
  await lands(1, viewed);
});

scene("an empty string and binary can be produced", async ({ page, admin, transport, open }) => {
  await admin.createTopic({ name: "orders" });
  await open("topics/orders/records");
  await page.getByLabel("Key format").selectOption("Empty string");
  await button(page, "Produce").click();
  await shows(page, "Committed at offset 0");
  for (const part of ["Key", "Value"]) await page.getByLabel(`${part} format`).selectOption("Base64");
  await textbox(page, "Key").fill("AAE=");
  await textbox(page, "Value").fill("not base64!");
  await button(page, "Produce").click();
  await shows(page, "The value is not base64. Nothing was stored.");
  await textbox(page, "Value").fill("/wD+\n/w==");
  await button(page, "Produce").click();
  await shows(page, "Committed at offset 1");
  const { records } = await transport.request({
    method: "GET",
    path: "/v1/topics/orders/partitions/0/records",
    query: { encoding: "base64" },
  });
  assert.deepEqual(
    records.map(({ key, value }) => [key, value]),
    [
      ["", ""],
      ["AAE=", "/wD+/w=="],
    ],
  );
});

scene("a double click is one action, however fast the answer", async ({ page, admin, open, urls }) => {
  async function clickTwice(target, outcome) {
    await target.click();
    await outcome();
    await page.mouse.down({ clickCount: 2 });
    await page.mouse.up({ clickCount: 2 });
  }
  await admin.createTopic({ name: "orders" });
  await open("topics/orders/0/records");
  await textbox(page, "Value").fill("once");
  await clickTwice(button(page, "Produce"), () => shows(page, "Committed at offset 0"));
  await link(page, "Replicas").click();
  await clickTwice(button(broker(page, 2), "Fail"), () => button(page, "Heal").waitFor());
  await shows(broker(page, 2), "Out of sync");
  assert.equal(urls.filter((url) => url.includes("/orders/records?encoding")).length, 1);
  assert.equal(urls.filter((url) => url.endsWith("/2/fault")).length, 1);
});
