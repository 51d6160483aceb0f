import assert from "node:assert/strict";
import { button, eventually, scene, screenshot, shows } from "./scene.ts";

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
  await open("topics/orders");
  await page.getByLabel(/^retention\.ms/).fill("3600000");
  await page.getByLabel("segment.ms").fill("");
  await page.getByLabel("min.insync.replicas").fill("4");
  await admin.alterTopic("orders", { config: { "compression.type": "gzip" } });
  await eventually(async () => assert.equal(await page.getByLabel("compression.type").inputValue(), "gzip"));

  await button(page, "Review changes").click();
  await shows(dialog, "604800000 (7 d) → 3600000 (1 h)");
  await button(dialog, "Save").click();
  await shows(dialog, "INVALID_CONFIG");
  await button(dialog, "Cancel").click();
  await page.getByLabel("min.insync.replicas").fill("3");
  await button(page, "Review changes").click();
  await button(dialog, "Save").click();
  await dialog.waitFor({ state: "hidden" });

  const { config } = await admin.describeTopic("orders");
  const names = ["retention.ms", "segment.ms", "min.insync.replicas", "compression.type"];
  assert.deepEqual(
    names.map((name) => config[name]),
    [3_600_000, 604_800_000, 3, "gzip"],
  );
  await page.getByRole("link", { name: "Topics" }).first().click();
  await shows(page.getByRole("row", { name: "orders" }), "1 h");
});

scene("an address that leads nowhere says so", async ({ page, open }) => {
  await open("topics/absent/0");
  await shows(page.getByRole("alert"), /Not found\..*absent/);
  await open("%E0%A4%A");
  await shows(page, "There is no such page");
});
