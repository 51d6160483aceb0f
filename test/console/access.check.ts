import assert from "node:assert/strict";
import { once } from "node:events";
import { serve } from "@hono/node-server";
import { Hono } from "hono";
import { loadConsole } from "../../console/assets/deployed.ts";
import { createApp } from "../../functions/api/app.ts";
import { broker, button, numbered, scene, screenshot, shows } from "./scene.ts";

const adminKey = "console-test-admin-key-0123456789";

async function signIn(page, key) {
  await page.getByLabel("API key").fill(key);
  await page.keyboard.press("Enter");
}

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
  "a key that only describes sees replicas but no records or faults, until it is revoked",
  async ({ page, admin, open }) => {
    await admin.createTopic({ name: "orders" });
    const { id, key } = await admin.createKey({
      name: "viewer",
      scopes: [{ action: "describe", resource: "topic:orders" }],
    });
    await open();
    await signIn(page, key);
    await page.getByRole("link", { name: "orders partition 0" }).click();
    await shows(page, "Fully replicated");
    assert.equal(await button(page, "Fail").count(), 0);
    await page.getByRole("link", { name: "Records" }).click();
    await shows(page.getByRole("alert"), "Not allowed");
    await admin.deleteKey(id);
    await page.getByLabel("API key").waitFor();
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
