import assert from "node:assert/strict";
import { button, eventually, record, screenshot, shows, showsValues } from "./page.ts";
import { scene } from "./scene.ts";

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
  assert.equal(await page.locator(".records dd :not(code, button, span, mark)").count(), 0);
  assert.equal(await record(page, 4).locator("dd").textContent(), "\\u001b[31mred\\u0000 \\u202egnp.exe");
  await shows(record(page, 5), "base64");
  await shows(record(page, 5), "/wD+");
  await screenshot(page, "records-markup");
  await button(page, "Show all 100,000 characters").click();
  await shows(record(page, 6), /^x{100000}$/);
});

scene("only a record's binary part is shown in base64", async ({ page, admin, produce, open }) => {
  await admin.createTopic({ name: "orders" });
  const headers = [
    { key: "trace", value: btoa("a1") },
    { key: "mac", value: "/w==" },
  ];
  await produce("orders", [{ key: btoa("user-1"), value: "/wD+", headers, encoding: "base64" }]);
  await open("topics/orders/0/records");
  await record(page, 0).waitFor();
  const parts = await record(page, 0).locator("dd").allTextContents();
  assert.deepEqual(parts, ["user-1", "base64/wD+", "trace: a1", "mac: base64/w=="]);
});

scene("values that differ look different", async ({ page, admin, produce, open }) => {
  const looks = [
    ["a\r\nb", "a\\r\nb"],
    ["a\nb", "a\nb"],
    ["a b", "a b"],
    ["a\u00a0b", "a\\u00a0b"],
    ["a\tb", "a\\tb"],
    ["a\u00adb\u2060\u3164c\u{e0041}", "a\\u00adb\\u2060\\u3164c\\u{e0041}"],
    [" a\n", "␣a\\n"],
    ["  ", "␣␣"],
    ["\n", "\\n"],
    ["", "empty"],
    ["👩‍💻 ❤️", "👩‍💻 ❤️"],
    ["\\r", "\\r"],
    ["\r", "\\r"],
  ];
  await admin.createTopic({ name: "orders" });
  await produce(
    "orders",
    looks.map(([value]) => ({ value })),
  );
  await open("topics/orders/0/records?from=0");
  await showsValues(
    page,
    looks.map(([, look]) => look),
  );
  assert.deepEqual(
    [await record(page, 11).locator("mark").count(), await record(page, 12).locator("mark").count()],
    [0, 1],
  );
  await screenshot(page, "records-invisible");
});

scene(
  "a preview ends in an ellipsis and outside a number, and every header opens",
  async ({ page, admin, produce, open }) => {
    const start = `{"note": "${"x".repeat(375)}", "total":`;
    const headers = Array.from({ length: 25 }, (_, index) => ({ key: `h${index}`, value: "v" }));
    await admin.createTopic({ name: "orders" });
    await produce("orders", [{ value: `${start} 1234567.89}`, headers }]);
    await open("topics/orders/0/records");
    assert.equal(await page.locator(".value code").textContent(), `${start}…`);
    assert.equal(await page.locator(".header").count(), 20);
    await button(page, "Show all 25 headers").click();
    await shows(page, "h24: v");
  },
);

scene(
  "a time has its milliseconds and its zone",
  async ({ page, admin, produce, open }) => {
    await admin.createTopic({ name: "orders" });
    await produce("orders", [{ value: "v", timestamp: "2100-01-31T14:30:05.067Z" }]);
    await open("topics/orders/0/records");
    await shows(page, "2100-01-31 20:00:05.067+05:30");
    await page.getByLabel("From offset or time").fill("2100-01-31 20:00");
    await button(page, "Go").click();
    await page.waitForURL(new RegExp(`time=${Date.UTC(2100, 0, 31, 14, 30)}$`));
  },
  { timezoneId: "Asia/Kolkata" },
);

scene("the page's policy refuses markup made from a string", async ({ page, open, troubles }) => {
  await open();
  await assert.rejects(
    page.evaluate(() => document.body.insertAdjacentHTML("beforeend", "<b>bold</b>")),
    /TrustedHTML/,
  );
  await eventually(() => assert.deepEqual(troubles, ["Violated require-trusted-types-for"]));
  troubles.length = 0;
});
