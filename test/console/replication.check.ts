import assert from "node:assert/strict";
import { broker, button, confirm, eventually, link, screenshot, shows } from "./page.ts";
import { numbered, scene } from "./scene.ts";

/** Where a part of a replica's row ends, in blocks from the left of the picture. */
async function blocksTo(row, part) {
  const track = await row.locator(".blocks").boundingBox();
  const box = await row.locator(part).boundingBox();
  return Math.round((32 * (box.x + box.width - track.x)) / track.width);
}

const ordersLedBy1 = { name: "orders", assignment: [[1, 2, 3]] };

scene("a failover is seen live, and so is the recovery", async ({ page, admin, produce, open }) => {
  await admin.createTopic(ordersLedBy1);
  await produce("orders", numbered(12));
  await open("topics/orders/0");
  await shows(broker(page, 1), "Leader");
  await shows(page, "High watermark 12");
  await shows(page, "Fully replicated");
  await screenshot(page, "replicas-healthy");

  await button(broker(page, 1), "Fail").click();
  await shows(broker(page, 2), "Leader");
  await shows(broker(page, 1), "Out of sync");
  await shows(page, "Broker 2 became the leader");
  await produce("orders", numbered(9));
  await shows(broker(page, 1), "9 behind");
  await shows(page, "Under-replicated");
  await eventually(async () => {
    assert.equal(await blocksTo(broker(page, 1), ".committed"), 12);
    assert.equal(await blocksTo(broker(page, 1), ".missing"), 21);
    assert.equal(await blocksTo(broker(page, 2), ".committed"), 21);
    assert.equal(await blocksTo(broker(page, 1), ".watermark"), 21);
  });
  await screenshot(page, "replicas-failover");

  await button(broker(page, 1), "Heal").click();
  await shows(broker(page, 1), "Log end 21");
  await shows(page, "Broker 1 joined the ISR");
  await shows(page, "Fully replicated");
});

scene("below the minimum ISR, records are seen to stay uncommitted", async ({ page, admin, produce, open }) => {
  await admin.createTopic(ordersLedBy1);
  await produce("orders", numbered(10));
  await open("topics/orders/0");
  for (const id of [2, 3]) await button(broker(page, id), "Fail").click();
  await shows(page, "Below minimum ISR");
  await produce("orders", numbered(5), { acks: "1" });
  await shows(page, "Consumers cannot see 5 records yet");
  await eventually(async () => {
    assert.equal(await blocksTo(broker(page, 1), ".committed"), 10);
    assert.equal(await blocksTo(broker(page, 1), ".uncommitted"), 15);
  });
  await button(page, "Send sample records").click();
  await shows(page, "NOT_ENOUGH_REPLICAS");
  await page.emulateMedia({ colorScheme: "dark" });
  await screenshot(page, "replicas-uncommitted-dark");

  await button(broker(page, 1), "Fail").click();
  await shows(page, "The partition went offline");
  await shows(page, "there is no leader");
});

scene("a slow follower holds the high watermark back", async ({ page, admin, open }) => {
  await admin.createTopic(ordersLedBy1);
  await open("topics/orders/0");
  await button(broker(page, 3), "Slow").click();
  await button(broker(page, 3), "Heal").waitFor();
  await page.getByLabel("Acknowledgement").selectOption("1");
  await button(page, "Send sample records").click();
  await shows(broker(page, 3), /\d+ behind/);
  await shows(page, "Consumers cannot see");
  await screenshot(page, "replicas-slow");
});

scene("a wiped broker is seen to be restored", async ({ page, admin, produce, open }) => {
  await admin.createTopic(ordersLedBy1);
  await produce("orders", numbered(1000));
  await open("topics/orders/0");
  await button(broker(page, 3), "Wipe").click();
  await button(page.getByRole("dialog"), "Wipe").click();
  await shows(broker(page, 3), "wiped");
  await shows(page, /Broker 3 (was repaired|began a new copy)/);
  await shows(broker(page, 3), "In sync");
  await shows(broker(page, 3), "Log end 1,000");
  await screenshot(page, "replicas-wiped");
});

scene("the cluster page shows a failing broker and the partitions it hurts", async ({ page, admin, open }) => {
  await open();
  await shows(page, "No topics yet");
  await screenshot(page, "cluster-empty");
  await admin.createTopic({ name: "orders", partitions: 6 });
  await admin.createTopic({ name: "scratch", replicationFactor: 1, partitions: 2, assignment: [[1], [2]] });
  await shows(page, "Fully replicated: 8 of 8 partitions");

  await button(broker(page, 2), "Fail").click();
  await shows(broker(page, 2), "Failing");
  await shows(page, "Offline: 1 of 8 partitions. Under-replicated: 6 of 8 partitions.");
  await screenshot(page, "cluster");
  await page.getByRole("link", { name: "scratch partition 1: Offline" }).click();
  await shows(page, "there is no leader");
});

scene("a wiped only replica is shown as unreadable", async ({ page, admin, produce, open }) => {
  await admin.createTopic({ name: "orders", assignment: [[1]] });
  await produce("orders", numbered(10));
  await open("topics/orders/0");
  await confirm(page, "Wipe");
  await shows(page.locator(".verdict.bad"), "records cannot be read");
  assert.doesNotMatch(await broker(page, 1).textContent(), /up to date/);
  await screenshot(page, "replicas-unreadable");
  await link(page, "Cluster").click();
  await shows(page.locator(".verdict.bad"), "Some records cannot be read");
});

scene("wiping a failed broker says that it heals it too", async ({ page, open }) => {
  await open();
  await button(broker(page, 1), "Fail").click();
  await button(broker(page, 1), "Heal").waitFor();
  await button(broker(page, 1), "Wipe").click();
  await shows(page.getByRole("dialog"), "A wipe also heals it");
});

scene("a broker that is set offline does not count as working", async ({ page, admin, setFault, open }) => {
  await admin.setBrokerState(3, "offline");
  await open();
  await shows(broker(page, 3), "Set offline");
  await shows(page, "Degraded. 2 of 3 brokers working");
  assert.doesNotMatch(await broker(page, 3).textContent(), /Working/);
  for (const id of [1, 2]) await setFault(id, "down");
  await shows(page, "No broker is working");
});

scene(
  "every unhealthy partition is reachable, with a legend that filters",
  async ({ page, admin, setFault, open }) => {
    const assignment = [...Array(60).fill([1, 2, 3]), ...Array(50).fill([1, 2, 4])];
    await admin.createTopic({ name: "orders", assignment });
    await admin.createTopic({ name: "audit", assignment: [[1]] });
    await setFault(3, "down");
    await open();
    const tiles = (health) => page.getByRole("link", { name: `: ${health}` }).count();
    await button(page, "Under-replicated 60").waitFor();
    assert.deepEqual([await tiles("Under-replicated"), await tiles("Fully replicated")], [60, 49]);
    await screenshot(page, "cluster-many");
    await button(page, "Under-replicated 60").click();
    assert.deepEqual([await tiles("Under-replicated"), await tiles("Fully replicated")], [60, 0]);
    await button(page, "All 111").click();
    await page.getByLabel("Filter by topic").fill("AUD");
    assert.deepEqual([await tiles("Under-replicated"), await tiles("Fully replicated")], [0, 1]);

    await open("topics/orders");
    await button(page, "Under-replicated 60").click();
    await button(page, "Next").click();
    await shows(page, "51 to 60 of 60");
    await link(page, "Partition 59").waitFor();
  },
  { brokers: 4 },
);
