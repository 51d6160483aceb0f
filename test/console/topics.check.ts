import assert from "node:assert/strict";
import { assertUnavailable, button, eventually, hold, link, screenshot, shows, showsValues } from "./page.ts";
import { scene } from "./scene.ts";

scene("a topic is made, grown and deleted", async ({ page, admin, open }) => {
  const dialog = page.getByRole("dialog");
  await open("topics");
  await button(page, "New topic").click();
  await dialog.getByLabel("Name").fill("not a name");
  await dialog.getByLabel("Partitions").fill("2");
  await button(dialog, "Create").click();
  await shows(dialog, "INVALID_TOPIC");
  await screenshot(page, "topic-refused");
  await dialog.getByLabel("Name").fill("orders");
  await button(dialog, "Create").click();
  await shows(page, "Partition 1");

  await button(page, "Add partitions").click();
  await shows(dialog, "The topic has 2 partitions now");
  await dialog.getByLabel("Partitions in all").fill("3");
  await button(dialog, "Add").click();
  await shows(page, "Partition 2");
  await screenshot(page, "topic");

  await button(page, "Delete topic").click();
  await dialog.getByRole("textbox").fill("order");
  await button(dialog, "Delete").click();
  await shows(dialog, "not this topic's name");
  assert.equal((await admin.listTopics()).length, 1);
  await dialog.getByRole("textbox").fill("orders");
  await button(dialog, "Delete").click();
  await shows(page, "No topics yet");
  assert.deepEqual(await admin.listTopics(), []);
});

scene("only edited settings change, after a review", async ({ page, admin, open }) => {
  const dialog = page.getByRole("dialog");
  await admin.createTopic({ name: "orders", config: { "segment.ms": 60_000 } });
  await open("topics/orders/config");
  await page.getByLabel(/^retention\.ms/).fill("3600000");
  await page.getByLabel("segment.ms").fill("");
  await page.getByLabel("min.insync.replicas").fill("3");
  for (const text of ["5", "-1"]) await page.getByLabel("retention.bytes").fill(text);
  await admin.alterTopic("orders", { config: { "compression.type": "gzip", "retention.bytes": 1_000_000 } });
  await eventually(async () => assert.equal(await page.getByLabel("compression.type").inputValue(), "gzip"));

  await page.keyboard.press("Enter");
  await shows(dialog, "604800000 (7 d) → 3600000 (1 h)");
  await button(dialog, "Save").click();
  await shows(page, "Saved min.insync.replicas, retention.ms, and segment.ms.");
  await screenshot(page, "config");

  const { config } = await admin.describeTopic("orders");
  const names = ["retention.ms", "segment.ms", "min.insync.replicas", "compression.type", "retention.bytes"];
  assert.deepEqual(
    names.map((name) => config[name]),
    [3_600_000, 604_800_000, 3, "gzip", 1_000_000],
  );
  await page.getByRole("link", { name: "Topics" }).first().click();
  await shows(page.getByRole("row", { name: "orders" }), "1 h");
});

scene("a value that would be refused is called so, and edits outlast leaving", async ({ page, admin, open }) => {
  const field = (name) => page.locator("label", { hasText: new RegExp(`^${name}`) });
  await admin.createTopic({ name: "orders" });
  await open("topics/orders/config");
  for (const name of ["retention.ms", "segment.ms"]) await field(name).getByRole("textbox").fill("-1");
  await shows(field("retention.ms"), "no limit");
  await assertUnavailable(button(page, "Review changes"), /segment.ms must be a whole number of at least 1/);
  assert.doesNotMatch(await field("segment.ms").textContent(), /no limit/);
  await screenshot(page, "config-refused");

  await link(page, "Cluster").click();
  await page.reload();
  await page.goBack();
  assert.equal(await field("retention.ms").getByRole("textbox").inputValue(), "-1");
  await button(page, "Discard 2 edits").click();
  assert.equal(await field("retention.ms").getByRole("textbox").inputValue(), "604800000");
});

scene("a dialog cannot be cancelled while its request is under way", async ({ page, admin, open }) => {
  const dialog = page.getByRole("dialog");
  async function staysOpen(method, confirmation) {
    const release = await hold(page, /\/v1\/topics\/orders$/, method);
    await button(dialog, confirmation).click();
    await shows(dialog, "Under way");
    await button(dialog, "Cancel").click({ force: true });
    for (let presses = 0; presses < 3; presses++) await page.keyboard.press("Escape");
    assert.ok(await button(dialog, "Cancel").isDisabled());
    assert.ok(await dialog.isVisible());
    release();
  }
  await admin.createTopic({ name: "orders" });
  await open("topics/orders/config");
  await page.getByLabel("segment.ms").fill("5000");
  await button(page, "Review changes").click();
  await staysOpen("PATCH", "Save");
  await shows(page, "Saved");
  await link(page, "Partitions").click();
  await button(page, "Delete topic").click();
  await dialog.getByRole("textbox").fill("orders");
  await staysOpen("DELETE", "Delete");
  await shows(page, "No topics yet");
});

scene("with 1,000 partitions, every page of the topic is short and works", async ({ page, admin, produce, open }) => {
  await admin.createTopic({ name: "orders", partitions: 1000, replicationFactor: 1 });
  for (const partition of [3, 999]) await produce("orders", [{ value: `in ${partition}` }], { partition });
  await open("topics/orders");
  await shows(page, "1 to 50 of 1,000");
  assert.ok((await link(page, "Config").boundingBox()).y < 200);
  await shows(page, "at most 1,000 partitions");
  await link(page, "Records").click();
  await showsValues(page, ["in 999", "in 3"]);
});

scene("an address that leads nowhere says so", async ({ page, open }) => {
  await open("topics/absent/0");
  await shows(page.getByRole("alert"), /Not found\..*absent/);
  await open("%E0%A4%A");
  await shows(page, "There is no such page");
});
