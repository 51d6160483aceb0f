import assert from "node:assert/strict";
import { groupPath } from "../../client/admin.ts";
import { connectTo, joinAlone } from "./kafka.ts";
import { assertUnavailable, button, confirm, link, screenshot, shows, showsCells } from "./page.ts";
import { numbered, scene } from "./scene.ts";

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
  await showsCells(page, "orders / 0", ["orders / 0", "40", "0", memberId]);
  await produce("orders", numbered(60), { partition: 1 });
  await page.getByRole("img", { name: "Lag went from 40 to 100" }).waitFor();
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
  await showsCells(page, "orders / 1", ["orders / 1", "20", "40", memberId]);
  await screenshot(page, "group");
});

async function join(transport, group) {
  const body = { topics: ["orders"], sessionTimeoutMs: 300_000 };
  return (await transport.request({ method: "POST", path: `${groupPath(group)}/members`, body })).memberId;
}

scene("a group is rewound only after a preview", async ({ page, admin, produce, open }) => {
  const dialog = page.getByRole("dialog");
  await admin.createTopic({ name: "orders", partitions: 2 });
  const records = numbered(20).map((each, at) => ({ ...each, timestamp: Date.UTC(2100, 0, 1, 0, at) }));
  for (const partition of [0, 1]) await produce("orders", records, { partition });
  await admin.resetGroup("billing", { topic: "orders", to: 10 });
  const offsets = async () => (await admin.describeGroup("billing")).offsets.map(({ offset }) => offset);
  await open("groups/billing");
  await button(page, "Reset offsets").click();
  for (const [target, at, outcome] of [
    ["earliest", undefined, "20 offsets again, and skip 0"],
    ["latest", undefined, "0 offsets again, and skip 20"],
    ["offset", "99", "The log ends here"],
    ["time", "2100-11-31", "There is no such time"],
    ["time", "2100-01-01 00:04", "12 offsets again, and skip 0"],
  ]) {
    await dialog.getByLabel("Move to").selectOption(target);
    if (at) await dialog.getByRole("textbox").fill(at);
    await button(dialog, "Preview").click();
    await shows(dialog, outcome);
  }
  await screenshot(page, "group-reset");
  await dialog.getByLabel("Partition").fill("1");
  await button(dialog, "Preview").click();
  await showsCells(dialog, "orders / 1", ["orders / 1", "10", "4"]);
  assert.deepEqual(await offsets(), [10, 10]);
  await button(dialog, "Reset").click();
  await shows(page, "Moved from 10 to 4 on request");
  assert.deepEqual(await offsets(), [10, 4]);
});

scene("a group is paused, resumed, emptied and deleted", async ({ page, admin, transport, open }) => {
  await admin.createTopic({ name: "orders" });
  const memberId = await join(transport, "billing");
  await open("groups/billing");
  await confirm(page, "Pause");
  await shows(page, "Paused.");
  assert.equal((await admin.describeGroup("billing")).paused, true);
  await confirm(page, "Resume");
  assert.equal((await admin.describeGroup("billing")).paused, false);
  await assertUnavailable(button(page, "Delete group"), /The group has members/);
  await confirm(page, `Remove ${memberId}`, "Remove");
  await confirm(page, "Delete group", "Delete");
  await shows(page, "No consumer groups yet");
});

scene(
  "a Kafka group with an odd name is shown, and operated once it is empty",
  async ({ page, admin, produce, server, open }) => {
    const name = "eu/billing:v2 ?#%~";
    await admin.createTopic({ name: "orders" });
    await produce("orders", numbered(7));
    const client = await connectTo(server, "billing-app");
    const memberId = await joinAlone(client, name, "orders");
    await open("groups");
    await showsCells(page, name, [name, "Active", "7", "1", "Kafka", "orders"]);
    await link(page, name).click();
    await showsCells(page, "billing-app 127", [memberId, "worker-1", "billing-app", "127.0.0.1", "1", "Remove"]);
    await shows(page, "Stable");
    await assertUnavailable(button(page, "Reset offsets"), /Kafka clients must stop first/);
    await screenshot(page, "group-kafka");
    await confirm(page, `Remove ${memberId}`, "Remove");
    client.close();
    await confirm(page, "Delete group", "Delete");
    await shows(page, "No consumer groups yet");
  },
);

scene(
  "unread records that were deleted are warned of, before and after the jump",
  async ({ page, admin, produce, transport, open }) => {
    await admin.createTopic({ name: "orders" });
    await produce("orders", numbered(40));
    await admin.resetGroup("billing", { topic: "orders", to: 5 });
    await admin.deleteRecords("orders", 0, 30);
    await open("groups");
    await showsCells(page, "billing", ["billing", "Unread records deletedEmpty", "10", "0", "HTTP", "orders"]);
    await link(page, "billing").click();
    await shows(page, "The group missed 25 offsets of orders / 0");
    const path = `/v1/groups/billing/members/${await join(transport, "billing")}/poll`;
    await transport.request({ method: "POST", path, body: {} });
    await shows(page, "Moved from 5 to 30 because records were deleted");
    await shows(page, "The group missed 25 offsets of orders / 0");
    await screenshot(page, "group-missed");
  },
);

function handler() {
  throw new Error("the mail server is away");
}

scene(
  "a failing push consumer stands out in the list",
  async ({ page, admin, produce, open }) => {
    await admin.createTopic({ name: "orders" });
    await produce("orders", numbered(3));
    await open("groups");
    await showsCells(page, "mailer", ["mailer", "Failing in 1 partition", "3", "1", "Push", "orders"]);
    await screenshot(page, "groups");
    await link(page, "mailer").click();
    await shows(page, /Delivery of orders \/ 0 fails.*the mail server is away/);
    await assertUnavailable(button(page, "Remove push"), /A push consumer stays/);
  },
  { consumers: [{ handler, topics: ["orders"], group: "mailer" }], logLevel: "silent" },
);
