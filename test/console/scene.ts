import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import type { Locator, Page } from "playwright-core";
import { Admin } from "../../client/admin.ts";
import { Transport } from "../../client/transport.ts";
import type { ServerOptions } from "../../local/options.ts";
import { startTestServer } from "../support/server.ts";
import { sharedBrowser } from "./browser.ts";

/** Only there to end a hang. */
const patienceMs = 45_000;
const shotsFolder = fileURLToPath(new URL("../../.cache/console/", import.meta.url));

export const shows = (within: Page | Locator, text: string | RegExp) => within.getByText(text).first().waitFor();

export const button = (within: Page | Locator, name: string) => within.getByRole("button", { name, exact: true });

export const broker = (page: Page, id: number) => page.getByRole("listitem", { name: `Broker ${id}`, exact: true });

export const screenshot = (page: Page, name: string) =>
  page.screenshot({ path: `${shotsFolder}${name}.png`, fullPage: true, animations: "disabled" });

/** Repeats `check` until it stops throwing. */
export async function eventually(check: () => unknown): Promise<void> {
  for (const deadline = Date.now() + patienceMs; ; await sleep(100)) {
    try {
      await check();
      return;
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
  }
}

async function watch(page: Page) {
  const urls: string[] = [];
  const troubles: string[] = [];
  page.on("request", (request) => urls.push(request.url()));
  page.on("framenavigated", (frame) => urls.push(frame.url()));
  page.on("pageerror", (error) => troubles.push(`Uncaught: ${error.stack}`));
  await page.exposeFunction("reportViolation", (directive: string) => troubles.push(`Violated ${directive}`));
  await page.addInitScript(`addEventListener("securitypolicyviolation", (e) => reportViolation(e.violatedDirective))`);
  return { urls, troubles };
}

async function setUp(options: ServerOptions) {
  const browser = await sharedBrowser();
  const server = await startTestServer(options);
  const page = await browser.newPage({ viewport: { width: 1180, height: 760 }, timezoneId: "UTC" });
  page.setDefaultTimeout(patienceMs);
  const transport = new Transport({ url: server.url, key: options.adminKey });
  return {
    ...(await watch(page)),
    server,
    page,
    transport,
    admin: new Admin(transport),
    open: (route = "") => page.goto(`${server.url}/console${route && `#/${route}`}`),
    produce(topic: string, records: object[], { partition = 0, acks = "all" } = {}) {
      const path = `/v1/topics/${topic}/partitions/${partition}/records`;
      return transport.request({ method: "POST", path, query: { encoding: "utf8", acks }, body: records });
    },
  };
}

export const numbered = (count: number) => Array.from({ length: count }, (_, index) => ({ value: `record ${index}` }));

/**
 * A test with a server and a page of its own. It also fails on an uncaught error, a breach of the content security
 * policy, or a request to anywhere but loopback.
 */
export function scene(
  title: string,
  play: (stage: Awaited<ReturnType<typeof setUp>>) => Promise<void>,
  options: ServerOptions = {},
): void {
  test(title, async () => {
    const stage = await setUp(options);
    try {
      await play(stage);
      assert.deepEqual(stage.troubles, []);
      assert.deepEqual([...new Set(stage.urls.map((url) => new URL(url).hostname))], ["127.0.0.1"]);
    } catch (error) {
      await screenshot(stage.page, `failed-${title.replace(/\W+/g, "-")}`);
      throw error;
    } finally {
      await stage.page.close();
      await stage.server.close();
    }
  });
}
