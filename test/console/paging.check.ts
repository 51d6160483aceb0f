import assert from "node:assert/strict";
import {
  button,
  eventually,
  hold,
  link,
  offsetsOn,
  screenshot,
  shows,
  showsOffsets,
  showsValues,
  valuesOn,
} from "./page.ts";
import { numbered, scene } from "./scene.ts";

const range = (count) => Array.from({ length: count }, (_, index) => index);

/** What `read` gives on this page, and on each that the button leads to. */
async function pagesBy(page, name, read) {
  const pages = [];
  for (; ; await button(page, name).click()) {
    await eventually(async () => {
      const found = await read(page);
      assert.ok(found.length > 0 && found[0] !== pages.at(-1)?.[0]);
      // A page is drawn as it is read, and is whole once nothing is busy.
      assert.equal(await page.locator(".records[aria-busy=true]").count(), 0);
    });
    pages.push(await read(page));
    if (await button(page, name).isDisabled()) return pages;
  }
}

scene("records are tailed, paged, and found by offset or time", async ({ page, admin, produce, open }) => {
  const minute = (index) => Date.UTC(2099, 0, 1, 0, index);
  await admin.createTopic({ name: "orders" });
  await produce(
    "orders",
    numbered(120).map((each, index) => ({ ...each, timestamp: minute(index) })),
  );
  await open("topics/orders/0/records");
  await showsOffsets(page, 119, 70);
  await produce("orders", numbered(3));
  await showsOffsets(page, 122, 73);
  await produce("orders", numbered(200));
  await showsOffsets(page, 322, 273);

  await button(page, "Oldest").click();
  await showsOffsets(page, 0, 49);
  await button(page, "Newer").click();
  await showsOffsets(page, 50, 99);
  for (const [from, first] of [
    ["7", 7],
    [`${minute(20)}`, 20],
    ["2099-01-01 02:00:00.000+01:00", 60],
    ["2099-01-01 01:30", 90],
  ]) {
    await page.getByLabel("From offset or time").fill(from);
    await button(page, "Go").click();
    await showsOffsets(page, first, first + 49);
  }
  await button(page, "Older").click();
  await showsOffsets(page, 40, 89);
  for (const from of ["yesterday", "2100-11-31", "2100-11-31 10:00", "2100-01-01 25:00"]) {
    await page.getByLabel("From offset or time").fill(from);
    await button(page, "Go").click();
    await shows(page, `There is no such time as "${from}"`);
  }

  await admin.deleteRecords("orders", 0, 300);
  await button(page, "Tail").click();
  await showsOffsets(page, 322, 300);
});

scene("Older and Newer reach every large record", async ({ page, admin, produce, open }) => {
  await admin.createTopic({ name: "orders" });
  for (const _ of range(4))
    await produce(
      "orders",
      range(50).map(() => ({ value: "x".repeat(30_000) })),
    );
  await open("topics/orders/0/records");
  assert.deepEqual((await pagesBy(page, "Older", offsetsOn)).flat(), range(200).reverse());
  await button(page, "Oldest").click();
  await showsOffsets(page, 0, 49);
  assert.deepEqual((await pagesBy(page, "Newer", offsetsOn)).flat(), range(200));
});

scene("Older crosses the gaps of a compacted log", async ({ page, admin, produce, open }) => {
  await admin.createTopic({ name: "orders", config: { "cleanup.policy": "compact" } });
  const keys = [
    ...range(60).map((at) => `old-${at}`),
    ...range(1000).map(() => "hot"),
    ...range(10).map((at) => `new-${at}`),
  ];
  await produce(
    "orders",
    keys.map((key) => ({ key, value: "v" })),
  );
  await admin.maintain("orders", 0);
  await open("topics/orders/0/records");
  const pages = await pagesBy(page, "Older", offsetsOn);
  assert.deepEqual(pages.flat(), [...range(60), ...range(11).map((at) => 1059 + at)].reverse());
  assert.equal(pages.length, 2);
  await open("topics/orders/0/records?offset=500");
  await shows(page, "There is no record to show at offset 500");
});

scene("a topic's partitions are merged by time, live and in pages", async ({ page, admin, produce, open }) => {
  await admin.createTopic({ name: "orders", partitions: 4 });
  const all = range(130).map((at) => ({ value: `${at}`, timestamp: Date.UTC(2100, 0, 1, 0, at) }));
  const partitionOf = (at) => (at < 40 ? 0 : at % 3);
  for (const partition of range(3)) {
    await produce(
      "orders",
      all.slice(0, 120).filter((_, at) => partitionOf(at) === partition),
      { partition },
    );
  }
  const values = all.map(({ value }) => value);
  await open("topics/orders");
  await link(page, "Records").click();
  await showsValues(page, values.slice(70, 120).reverse());
  await produce("orders", all.slice(120), { partition: 3 });
  await showsValues(page, values.slice(80).reverse());
  await screenshot(page, "records-topic");
  assert.deepEqual((await pagesBy(page, "Older", valuesOn)).flat(), values.toReversed());
  await page.getByLabel("From time").fill("2100-01-01 00:35");
  await button(page, "Go").click();
  await showsValues(page, values.slice(35, 85));
  assert.deepEqual((await pagesBy(page, "Newer", valuesOn)).flat(), values.slice(35));
});

scene(
  "an offline partition is left out of a topic's records, and named",
  async ({ page, admin, produce, setFault, open }) => {
    await admin.createTopic({ name: "orders", assignment: [[1], [2]] });
    for (const partition of [0, 1]) await produce("orders", [{ value: `in ${partition}` }], { partition });
    await setFault(2, "down");
    await open("topics/orders/records");
    await shows(page, "offline or unreadable: 1.");
    await showsValues(page, ["in 0"]);
    await setFault(2, "none");
    await showsValues(page, ["in 1", "in 0"]);
  },
);

scene("a tail follows a topic that is deleted and made again", async ({ page, admin, produce, open }) => {
  const make = (value) => admin.createTopic({ name: "orders" }).then(() => produce("orders", [{ value }]));
  await make("old");
  await open("topics/orders/0/records");
  await showsValues(page, ["old"]);
  // The page sees nothing in between, and the new log has the old one's offsets and epoch.
  const release = await hold(page, /\/v1\//);
  await admin.deleteTopic("orders");
  await make("new");
  release();
  await showsValues(page, ["new"]);
  await admin.deleteTopic("orders");
  await shows(page, "Not found");
  assert.deepEqual([await valuesOn(page), await page.getByText("Live").count()], [[], 0]);
});

scene("a page that is not live notices new records", async ({ page, admin, produce, open }) => {
  await admin.createTopic({ name: "orders" });
  await produce("orders", numbered(3));
  await open("topics/orders/0/records?from=0");
  await showsOffsets(page, 0, 2);
  assert.ok(await button(page, "Newer").isDisabled());
  await produce("orders", numbered(2));
  await shows(page, "The log has grown by 2 offsets");
  await button(page, "Newer").click();
  await showsOffsets(page, 3, 4);

  await button(page, "Tail").click();
  await showsOffsets(page, 4, 0);
  await button(page, "Pause").click();
  await produce("orders", numbered(1));
  await shows(page, "The log has grown by 1 offset");
  await showsOffsets(page, 4, 0);
  await button(page, "Tail").click();
  await showsOffsets(page, 5, 0);
});
