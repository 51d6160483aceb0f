import assert from "node:assert/strict";
import { button, eventually, numbered, scene, screenshot, shows } from "./scene.ts";

const record = (page, offset) => page.getByRole("listitem", { name: `Offset ${offset}`, exact: true });

async function showsOffsets(page, first, last) {
  await eventually(async () => {
    const offsets = await page.locator(".records .where b").allTextContents();
    assert.deepEqual([offsets[0], offsets.at(-1), offsets.length], [`${first}`, `${last}`, Math.abs(last - first) + 1]);
  });
}

scene("a produced record keeps every digit, stored and shown", async ({ page, admin, server, open }) => {
  const value = '{"id": 9007199254740993, "price": 1.10}';
  await admin.createTopic({ name: "orders" });
  await open("topics/orders/0/records");
  await shows(page, "No records to read");
  await page.getByRole("textbox", { name: "Key" }).fill("user-1");
  await page.getByLabel("Value").fill(value);
  await page.getByLabel("Headers").fill("trace: a:1\n\ntrace: b2");
  await button(page, "Produce").click();
  await shows(page, "Committed at offset 0");

  await record(page, 0).waitFor();
  assert.deepEqual(await record(page, 0).locator("dd").allTextContents(), ["user-1", value, "trace: a:1", "trace: b2"]);
  const stored = await fetch(`${server.url}/v1/topics/orders/partitions/0/records`);
  assert.ok((await stored.text()).includes(value));

  await page.getByLabel("Send a tombstone").check();
  await button(page, "Produce").click();
  await shows(record(page, 1), "tombstone");
  await screenshot(page, "records");
});

scene("sending again after a lost answer stores the record once", async ({ page, admin, open }) => {
  await admin.createTopic({ name: "orders" });
  await open("topics/orders/0/records");
  const loseAnswer = (route) => route.fetch().then(() => route.abort());
  await page.route(/orders\/records/, loseAnswer, { times: 1 });
  await page.getByLabel("Value").fill("once");
  await button(page, "Produce").click();
  await shows(page, "It may have been stored");
  await button(page, "Produce").click();
  await shows(page, "Committed at offset 0");
  assert.equal((await admin.describePartition("orders", 0)).logEndOffset, 1);
});

scene("records are tailed, paged, and found by offset or time", async ({ page, admin, produce, open }) => {
  const minute = (index) => Date.UTC(2100, 0, 1, 0, index);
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
    ["2100-01-01 01:30", 90],
  ]) {
    await page.getByLabel("From offset or time").fill(from);
    await button(page, "Go").click();
    await showsOffsets(page, first, first + 49);
  }
  await button(page, "Older").click();
  await showsOffsets(page, 40, 89);
  await page.getByLabel("From offset or time").fill("yesterday");
  await button(page, "Go").click();
  await shows(page, "Give an offset, or a time");

  await admin.deleteRecords("orders", 0, 300);
  await button(page, "Tail").click();
  await showsOffsets(page, 322, 300);
});

scene("whatever a record holds, it stays text", async ({ page, admin, produce, open }) => {
  const markup = [
    '<img src="x" onerror="document.title = 1">',
    "</code><script>document.title = 1</script>",
    '<a href="javascript:document.title = 1">link</a><style>* { display: none }</style>',
    "__proto__",
  ];
  await admin.createTopic({ name: "orders" });
  await produce("orders", [
    ...markup.map((text) => ({ key: text, value: text, headers: [{ key: text, value: text }] })),
    { value: "\u001b[31mred\u0000 \u202egnp.exe" },
    { value: "/wD+", encoding: "base64" },
    { value: "x".repeat(100_000) },
  ]);
  await open("topics/orders/0/records");
  await record(page, 6).waitFor();

  for (const [offset, text] of markup.entries()) {
    assert.deepEqual(await record(page, offset).locator("dd").allTextContents(), [text, text, `${text}: ${text}`]);
  }
  assert.equal(await page.locator(".records dd :not(code, button)").count(), 0);
  assert.equal(await record(page, 4).locator("dd").textContent(), "\\u001b[31mred\\u0000 \\u202egnp.exe");
  await shows(record(page, 5), "Shown in base64");
  await shows(record(page, 5), "/wD+");
  await screenshot(page, "records-markup");
  await button(page, "Show all 100,000 characters").click();
  await shows(record(page, 6), /^x{100000}$/);
});

scene("the page's policy refuses markup made from a string", async ({ page, open, troubles }) => {
  await open();
  await assert.rejects(
    page.evaluate(() => document.body.insertAdjacentHTML("beforeend", "<b>bold</b>")),
    /TrustedHTML/,
  );
  await eventually(() => assert.deepEqual(troubles, ["Violated require-trusted-types-for"]));
  troubles.length = 0;
});
