import assert from "node:assert/strict";
import { numbered, scene, screenshot, shows } from "./scene.ts";

scene("a group's lag is charted as it rises and falls", async ({ page, admin, produce, transport, open }) => {
  await open("groups");
  await shows(page, "No consumer groups yet");
  await admin.createTopic({ name: "orders", partitions: 2 });
  await produce("orders", numbered(40));
  const members = "/v1/groups/billing/members";
  const body = { topics: ["orders"], sessionTimeoutMs: 300_000 };
  const { memberId } = await transport.request({ method: "POST", path: members, body });
  const poll = (body) => transport.request({ method: "POST", path: `${members}/${memberId}/poll`, body });
  await poll({});

  await page.getByRole("link", { name: "billing" }).click();
  await shows(page, "40 records");
  await produce("orders", numbered(60), { partition: 1 });
  await shows(page, "100 records");
  await poll({
    commit: [
      { topic: "orders", partition: 0, offset: 35 },
      { topic: "orders", partition: 1, offset: 40 },
    ],
  });
  const chart = page.getByRole("img", { name: "Lag went from 40 to 25, at most 100" });
  const points = await chart.locator("polyline").last().getAttribute("points");
  // The axis runs from 100 at the top to 0 at the bottom.
  assert.equal(points?.split(",").at(-1), "75");
  const cells = await page.getByRole("row", { name: "orders / 1" }).getByRole("cell").allTextContents();
  assert.deepEqual(cells, ["orders / 1", "20", "40", memberId]);

  await admin.setGroupPaused("billing", true);
  await shows(page, "Paused.");
  await screenshot(page, "group");
});
