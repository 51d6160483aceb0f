// What the tests do to a page, against the local server and against a deployed stack.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import type { Locator, Page } from "playwright-core";

/** Only there to end a hang. */
export const patienceMs = 45_000;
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

export async function watch(page: Page) {
  const urls: string[] = [];
  const troubles: string[] = [];
  page.on("request", (request) => urls.push(request.url()));
  page.on("framenavigated", (frame) => urls.push(frame.url()));
  page.on("pageerror", (error) => troubles.push(`Uncaught: ${error.stack}`));
  await page.exposeFunction("reportViolation", (directive: string) => troubles.push(`Violated ${directive}`));
  await page.addInitScript(`addEventListener("securitypolicyviolation", (e) => reportViolation(e.violatedDirective))`);
  return { urls, troubles };
}

export const link = (within: Page | Locator, name: string) => within.getByRole("link", { name, exact: true });

export const textbox = (within: Page | Locator, name: string) => within.getByRole("textbox", { name, exact: true });

export const record = (page: Page, offset: number) =>
  page.getByRole("listitem", { name: `Offset ${offset}`, exact: true });

export const showsCells = (page: Page | Locator, row: string, cells: string[]) =>
  eventually(async () =>
    assert.deepEqual(await page.getByRole("row", { name: row }).first().getByRole("cell").allTextContents(), cells),
  );

export const valuesOn = (page: Page) => page.locator(".records .value").allTextContents();

export const showsValues = (page: Page, values: string[]) =>
  eventually(async () => assert.deepEqual(await valuesOn(page), values));

export const offsetsOn = async (page: Page) =>
  (await page.locator(".records .where b").allTextContents()).map((text) => Number(text.replaceAll(",", "")));

export const showsOffsets = (page: Page, first: number, last: number) =>
  eventually(async () => {
    const offsets = await offsetsOn(page);
    assert.deepEqual([offsets[0], offsets.at(-1), offsets.length], [first, last, Math.abs(last - first) + 1]);
  });

export async function signIn(page: Page, key: string): Promise<void> {
  await page.getByLabel("API key").fill(key);
  await page.keyboard.press("Enter");
}

export async function find(page: Page, by: string, text: string): Promise<void> {
  await page.getByLabel("Find by").selectOption({ label: by });
  await page.getByLabel("What to find").fill(text);
  await button(page, "Find").click();
}

/** Opens a dialog, confirms it, and waits for it to close. */
export async function confirm(page: Page, opener: string, confirmation = opener): Promise<void> {
  await button(page, opener).click();
  await button(page.getByRole("dialog"), confirmation).click();
  await page.locator("dialog").waitFor({ state: "detached" });
}

/** Holds back the requests that match, until the result is called. */
export async function hold(page: Page, url: RegExp, method = "GET"): Promise<() => void> {
  let release = () => {};
  const released = new Promise<void>((resolve) => {
    release = resolve;
  });
  await page.route(url, async (route) => {
    if (route.request().method() === method) await released;
    await route.fallback();
  });
  return release;
}

export async function assertUnavailable(control: Locator, reason: RegExp): Promise<void> {
  await eventually(async () => assert.match((await control.getAttribute("title")) ?? "", reason));
  assert.ok(await control.isDisabled());
  await shows(control.page(), reason);
}
