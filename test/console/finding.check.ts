import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { partitionForKey } from "../../client/partitioner.ts";
import { button, find, hold, link, record, screenshot, shows, showsOffsets, showsValues } from "./page.ts";
import { numbered, scene } from "./scene.ts";

scene("a key's records are found in its partition, or in all", async ({ page, admin, produce, open }) => {
  const key = "a&b=c/é #1";
  const home = partitionForKey(key, 3);
  await admin.createTopic({ name: "orders", partitions: 3 });
  const history = numbered(60).map(({ value }) => ({ key, value }));
  await produce("orders", [...history, ...numbered(500), { key, value: null }], { partition: home });
  await produce("orders", [{ key, value: "stray" }], { partition: (home + 1) % 3 });
  const newestFirst = ["tombstone", ...history.map(({ value }) => value).reverse()];

  await open(`topics/orders/${(home + 2) % 3}/records`);
  await find(page, "Key", key);
  await showsValues(page, newestFirst.slice(0, 50));
  await screenshot(page, "records-by-key");
  await button(page, "Search on").click();
  await showsValues(page, newestFirst.slice(50));
  await page.reload();
  await showsValues(page, newestFirst.slice(50));

  await produce("orders", [{ key: "/wA=", value: btoa("binary key"), encoding: "base64" }], {
    partition: (partitionForKey(new Uint8Array([255, 0]), 3) + 1) % 3,
  });
  await find(page, "Key in base64", "/wA=");
  await shows(page, "Found 0 records");
  await link(page, "search every partition").click();
  await showsValues(page, ["binary key"]);
});

scene("a text filter shows its progress, stops, goes on, and is bounded", async ({ page, admin, produce, open }) => {
  await admin.createTopic({ name: "orders" });
  await produce("orders", [{ value: "v", headers: { note: "the oldest needle" } }]);
  for (let batch = 0; batch < 11; batch++) await produce("orders", numbered(10_000));
  await produce("orders", [{ value: "A NEEDLE" }]);
  await open("topics/orders/0/records");
  await showsOffsets(page, 110_001, 109_952);

  const release = await hold(page, /maxRecords=2000/);
  await find(page, "Text", "needle");
  await shows(page, "Found 1 in 1,071 records");
  assert.equal(await page.getByRole("progressbar").getAttribute("value"), "0.01071");
  await screenshot(page, "records-scan");
  await button(page, "Stop").click();
  release();
  await produce("orders", numbered(1));
  await shows(page, "Stopped. Found 1 in 1,071 records");
  await button(page, "Go on").click();
  await shows(page, "Found 1 in 100,000 records. That is the most for one scan.");
  await showsValues(page, ["A NEEDLE"]);
  await button(page, "Older").click();
  await shows(page, "Found 1 in 10,002 records. The scan reached the start of the log.");
  await showsOffsets(page, 0, 0);
});

scene("a record can be linked to", async ({ page, admin, produce, open }) => {
  await admin.createTopic({ name: "orders", partitions: 2 });
  await produce("orders", numbered(80), { partition: 1 });
  await open("topics/orders/records");
  await link(page, "Partition 1 · 42").click();
  await page.waitForURL(/#\/topics\/orders\/1\/records\?offset=42$/);
  await page.reload();
  await showsOffsets(page, 42, 79);
  assert.equal(await record(page, 42).getAttribute("aria-current"), "true");
  await button(page, "Older").click();
  await showsOffsets(page, 0, 41);
  await page.goBack();
  await showsOffsets(page, 42, 79);
  await open("topics/orders/1/records?offset=soon");
  await shows(page, "This link names no position");
});

scene(
  "what is shown downloads as records that can be produced again",
  async ({ page, admin, produce, server, open }) => {
    for (const name of ["orders", "copy"]) await admin.createTopic({ name });
    await produce("orders", [
      { key: "k", value: '{"id": 9007199254740993}\r\n', headers: { trace: "a1" } },
      { value: "/wD+", encoding: "base64" },
      { key: "k", value: null },
    ]);
    await open("topics/orders/0/records?from=0");
    await showsOffsets(page, 0, 2);
    const [download] = await Promise.all([page.waitForEvent("download"), button(page, "Download").click()]);
    assert.equal(download.suggestedFilename(), "orders-0.ndjson");
    const [headers, body] = [{ "content-type": "application/x-ndjson" }, await readFile(await download.path())];
    await fetch(`${server.url}/v1/topics/copy/records`, { method: "POST", headers, body });
    const read = async (name) =>
      (await fetch(`${server.url}/v1/topics/${name}/partitions/0/records?encoding=base64`)).json();
    assert.deepEqual(await read("copy"), await read("orders"));
  },
);
