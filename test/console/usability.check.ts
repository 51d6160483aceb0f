import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { beginTransaction, connectTo, joinAlone } from "./kafka.ts";
import { broker, button, eventually, hold, link, screenshot, shows, textbox } from "./page.ts";
import { numbered, scene } from "./scene.ts";

const hasFocus = (target) => target.evaluate((element) => element === document.activeElement);

async function tabTo(page, target) {
  await target.waitFor();
  for (let presses = 0; !(await hasFocus(target)); presses++) {
    assert.ok(presses < 40, `Tab never reaches ${target}`);
    await page.keyboard.press("Tab");
  }
  assert.equal(await target.evaluate((element) => getComputedStyle(element).outlineStyle), "solid");
}

scene("the keyboard alone makes a topic, fails a broker and produces", async ({ page, open }) => {
  const { keyboard } = page;
  await open();
  await tabTo(page, button(page, "New topic"));
  await keyboard.press("Enter");
  await page.getByRole("dialog").waitFor();
  await keyboard.press("Escape");
  await page.locator("dialog").waitFor({ state: "detached" });
  assert.ok(await hasFocus(button(page, "New topic")));
  await keyboard.press("Enter");
  await page.getByRole("dialog").waitFor();
  await keyboard.type("orders\n");
  await eventually(async () => assert.ok(await hasFocus(page.getByRole("heading", { name: "Partition 0" }))));

  await tabTo(page, button(broker(page, 2), "Fail"));
  await keyboard.press("Space");
  await shows(broker(page, 2), "Out of sync");
  assert.ok(await hasFocus(button(broker(page, 2), "Heal")), "Live updates leave the focus where it is");

  await tabTo(page, page.getByRole("link", { name: "Records" }));
  await keyboard.press("Enter");
  await tabTo(page, textbox(page, "Value"));
  await keyboard.type("typed");
  await tabTo(page, button(page, "Produce"));
  await keyboard.press("Enter");
  await shows(page.getByRole("listitem", { name: "Offset 0" }), "typed");
});

/** A headless browser never hides a page, so this does to the document what a browser would. */
const setHidden = (page, hidden) =>
  page.evaluate((value) => {
    Object.defineProperty(document, "hidden", { value, configurable: true });
    document.dispatchEvent(new Event("visibilitychange"));
    return new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve, 200)));
  }, hidden);

scene("a hidden page makes no requests, and catches up when shown", async ({ page, admin, produce, open, urls }) => {
  await admin.createTopic({ name: "orders" });
  await open("topics/orders/0");
  await button(page, "Send sample records").click();
  await shows(page, /[1-9]\d* acknowledged/);
  await setHidden(page, true);
  const before = urls.length;
  await produce("orders", numbered(1000));
  await sleep(4_000);
  assert.deepEqual(urls.slice(before), []);
  await setHidden(page, false);
  await shows(page, /High watermark 1,0\d\d/);
});

scene("a lost connection is announced over the last answer, and clears by itself", async ({ page, admin, open }) => {
  await admin.createTopic({ name: "orders" });
  await open();
  await shows(page, "Healthy");
  await page.context().setOffline(true);
  await shows(page.getByRole("alert").first(), /does not answer.*from the last answer/);
  await shows(broker(page, 1), "Working");
  await button(broker(page, 1), "Fail").click();
  await broker(page, 1).getByRole("alert").waitFor();
  await screenshot(page, "unreachable");
  await page.context().setOffline(false);
  await eventually(async () => assert.equal(await page.getByRole("alert").count(), 0));

  await page.context().setOffline(true);
  await link(page, "Connect").click();
  await page.getByRole("alert").waitFor();
  await page.context().setOffline(false);
  await shows(page, "Bootstrap servers");
});

scene("a server that hangs is marked stale within 5 s, by the page's clock", async ({ page, open }) => {
  const colour = () => page.getByText("Healthy.").evaluate((element) => getComputedStyle(element).color);
  await page.clock.install({ time: 0 });
  await page.clock.pauseAt(60_000);
  await open();
  while (!(await page.getByText("Healthy.").isVisible())) await page.clock.runFor(10);
  const green = await colour();
  const release = await hold(page, /\/v1\//);
  await page.clock.runFor(5_000);
  await shows(page, "Stale.");
  assert.notEqual(await colour(), green);
  await screenshot(page, "stale");
  release();
  await page.getByText("Stale.").waitFor({ state: "hidden" });
  assert.equal(await colour(), green);
});

scene("every page fits a phone, in light and dark", async ({ page, admin, produce, makeKey, server, open }) => {
  const name = "a.rather.long.topic.name.with.nowhere.to.break.it";
  await admin.createTopic({ name, partitions: 2 });
  await produce(name, [...numbered(20), { key: "k".repeat(100), value: "v".repeat(300) }]);
  await admin.setGroupOffsets("billing", [{ topic: name, partition: 0, offset: 1 }]);
  await makeKey([`consume topic:${name}`]);
  const client = await connectTo(server);
  await joinAlone(client, "billing", name);
  await beginTransaction(client, "payments", name, ["undecided"]);
  client.close();
  await page.setViewportSize({ width: 360, height: 740 });
  const pages = [
    ["cluster", "", "Healthy"],
    ["topics", "topics", name],
    ["topic", `topics/${name}`, "Partition 1"],
    ["config", `topics/${name}/config`, "Review changes"],
    ["topic-records", `topics/${name}/records`, "record 19"],
    ["replicas", `topics/${name}/0`, "Fully replicated"],
    ["records", `topics/${name}/0/records`, "record 19"],
    ["group", "groups/billing", "worker-1"],
    ["groups", "groups", "Active"],
    ["transactions", "transactions", "payments"],
    ["keys", "keys", "consume on"],
    ["connect", "connect", "Bootstrap servers"],
  ];
  for (const [shot, route, text] of pages) {
    await open(route);
    await shows(page, text);
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360, shot);
    const cutOff = await page
      .locator("a, button, input, select, td")
      .evaluateAll((all) =>
        all.filter((each) => each.getBoundingClientRect().right > 360).map((each) => each.outerHTML),
      );
    assert.deepEqual(cutOff, [], shot);
    await screenshot(page, `phone-${shot}`);
  }
  await open(`topics/${name}/records`);
  await button(page, "Produce a record ↓").click();
  assert.ok(await hasFocus(textbox(page, "Key")));
  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  assert.equal(await background(), "rgb(245, 245, 242)");
  await page.emulateMedia({ colorScheme: "dark" });
  assert.equal(await background(), "rgb(17, 20, 22)");
});
