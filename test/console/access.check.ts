import assert from "node:assert/strict";
import { once } from "node:events";
import { serve } from "@hono/node-server";
import { Hono } from "hono";
import { loadConsole } from "../../console/assets/deployed.ts";
import { createApp } from "../../functions/api/app.ts";
import { assertUnavailable, broker, button, confirm, link, screenshot, shows, showsCells, signIn } from "./page.ts";
import { adminKey, numbered, scene } from "./scene.ts";

scene(
  "the key is asked for, kept for the tab, and never in a URL",
  async ({ page, admin, produce, open, urls }) => {
    await admin.createTopic({ name: "orders" });
    await produce("orders", numbered(1));
    await open("topics/orders/0/records");
    await signIn(page, "wrong-key");
    await shows(page, "Not signed in");
    await screenshot(page, "sign-in");
    await signIn(page, ` ${adminKey} `);
    await shows(page, "record 0");
    await page.reload();
    await shows(page, "record 0");

    assert.ok(urls.some((url) => url.includes("/records?")));
    assert.ok(!urls.some((url) => url.includes(adminKey) || url.includes("wrong-key")));
    assert.ok(!(await page.content()).includes(adminKey));
    assert.deepEqual(await page.context().storageState(), { cookies: [], origins: [] });

    await button(page, "Sign out").click();
    await page.getByLabel("API key").waitFor();
    assert.equal(await page.evaluate(() => sessionStorage.length), 0);
  },
  { adminKey },
);

scene(
  "a key that only describes is told why it cannot do more",
  async ({ page, admin, makeKey, open }) => {
    await admin.createTopic({ name: "orders" });
    await open();
    await signIn(page, (await makeKey(["describe topic:orders"])).key);
    await shows(page, "This key's topics are fully replicated");
    await assertUnavailable(button(page, "New topic"), /has admin on no topic/);
    await page.getByRole("link", { name: "orders partition 0" }).click();
    await assertUnavailable(button(broker(page, 1), "Fail"), /lacks admin on \*/);
    await assertUnavailable(button(page, "Send sample records"), /lacks produce on topic:orders/);
    await screenshot(page, "replicas-read-only");
    await link(page, "Records").click();
    await shows(page, "This key lacks consume on topic:orders");
    await assertUnavailable(button(page, "Produce"), /lacks produce on topic:orders/);
    await link(page, "/ orders").click();
    await assertUnavailable(button(page, "Delete topic"), /lacks admin on topic:orders/);
    await link(page, "Config").click();
    await assertUnavailable(button(page, "Review changes"), /lacks admin on topic:orders/);
    await link(page, "Keys").click();
    await shows(page, "needs an admin scope");
  },
  { adminKey },
);

scene(
  "what a key may not see is called hidden, not healthy or zero",
  async ({ page, admin, produce, makeKey, setFault, open }) => {
    await admin.createTopic({ name: "orders" });
    await produce("orders", numbered(75));
    await admin.resetGroup("billing", { topic: "orders", to: "earliest" });
    await open("groups");
    await signIn(page, (await makeKey(["describe group:billing"])).key);
    await showsCells(page, "billing", ["billing", "Empty", "Hidden", "0", "HTTP", "1 hidden"]);
    await link(page, "billing").click();
    await shows(page, "The lag leaves out 1 topic");
    await shows(page.getByRole("region", { name: "Lag" }), "Hidden");
    await assertUnavailable(button(page, "Pause"), /lacks admin on group:billing/);
    await screenshot(page, "group-hidden");
    for (const id of [1, 2, 3]) await setFault(id, "down");
    await link(page, "Cluster").click();
    await shows(page, "Health unknown");
    await shows(page, "No topics that this key may see");
  },
  { adminKey },
);

scene(
  "a deleted or expired key is forgotten, and the sign-in form says why",
  async ({ page, admin, makeKey, open }) => {
    const deleted = await makeKey(["describe *"]);
    await open();
    await signIn(page, deleted.key);
    await shows(page, "Healthy");
    await admin.deleteKey(deleted.id);
    await shows(page, "Signed out. The key is not valid");
    assert.equal(await page.evaluate(() => sessionStorage.length), 0);

    const { key } = await makeKey(["describe *"], { expiresAt: Date.now() + 3_000 });
    await page.evaluate((value) => sessionStorage.setItem("cairnlog.key", value), key);
    await page.reload();
    await shows(page, "Signed out. The key expired at");
    assert.equal(await page.evaluate(() => sessionStorage.length), 0);
  },
  { adminKey },
);

scene(
  "a key is made, shown once, listed and deleted",
  async ({ page, admin, server, open }) => {
    const dialog = page.getByRole("dialog");
    await open("keys");
    await signIn(page, adminKey);
    await button(page, "New key").click();
    await dialog.getByLabel("Name").fill("billing");
    await dialog.getByLabel("Action 1").selectOption("consume");
    await dialog.getByLabel("Resource 1").fill("orders");
    await button(dialog, "Add a scope").click();
    await dialog.getByLabel("Resource 2").fill("group:billing");
    await dialog.getByLabel("Expires").fill("2100-01-01");
    await button(dialog, "Create").click();
    await shows(dialog, "must be topic:NAME");
    await screenshot(page, "key-form");
    await dialog.getByLabel("Resource 1").fill("topic:orders*");
    await button(dialog, "Create").click();
    const key = await page.getByRole("figure", { name: "New key" }).locator("pre").textContent();
    const ask = () => fetch(`${server.url}/v1/caller`, { headers: { authorization: `Bearer ${key}` } });
    const { scopes, expiresAt } = await (await ask()).json();
    assert.deepEqual(scopes, [
      { action: "consume", resource: "topic:orders*" },
      { action: "describe", resource: "group:billing" },
    ]);
    assert.equal(expiresAt, Date.UTC(2100, 0));
    await shows(page.getByRole("row", { name: "billing" }), "consume on topic:orders*");
    await screenshot(page, "keys");

    await button(page, "Done").click();
    assert.ok(!(await page.content()).includes(key));
    await confirm(page, "Delete billing", "Delete");
    await shows(page, "No scoped keys");
    assert.deepEqual([(await ask()).status, await admin.listKeys()], [401, []]);
  },
  { adminKey },
);

scene(
  "the deployed edition works under a path prefix, with no fault buttons",
  async ({ page, admin, server, urls }) => {
    await admin.createTopic({ name: "orders" });
    const api = createApp(server.ctx, { access: { kind: "open" }, console: loadConsole });
    const front = serve({ fetch: new Hono().mount("/some/stage", api.fetch).fetch, hostname: "127.0.0.1", port: 0 });
    await once(front, "listening");
    const root = `http://127.0.0.1:${front.address().port}/some/stage`;
    try {
      await page.goto(`${root}/console/`);
      await page.getByRole("link", { name: "orders partition 0" }).click();
      await shows(broker(page, 1), "Log end 0");
      await shows(page, "Fully replicated");
      assert.equal(await page.getByRole("button").count(), 0);
      assert.deepEqual(
        urls.filter((url) => !url.startsWith(`${root}/console`) && !url.startsWith(`${root}/v1/`)),
        [],
      );
      await screenshot(page, "replicas-deployed");
    } finally {
      front.close();
      front.closeAllConnections();
    }
  },
);
