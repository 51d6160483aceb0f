// The console's main flows in Chromium, against the deployed edition. Here the sweep runs only once a minute.
import { afterAll, beforeAll, expect, test } from "vitest";
import { closeBrowser, sharedBrowser } from "../console/browser.ts";
import {
  button,
  confirm,
  find,
  link,
  screenshot,
  shows,
  showsCells,
  showsValues,
  signIn,
  textbox,
  watch,
} from "../console/page.ts";
import { range } from "../http/api.ts";
import { cleanLogsTest, deployedStack } from "./deployment.ts";
import { deleteObjects } from "./emulator.ts";

const stack = deployedStack();
const { api } = stack;

/** Longer than the schedule takes to come round twice. */
const patienceMs = 180_000;

beforeAll(() => stack.limitFollowers());
afterAll(closeBrowser);

/** A signed-in page, which must end with no uncaught error and no request to anywhere but the stack. */
function flow(title: string, play) {
  test(title, async () => {
    // The emulator's certificate is its own.
    const page = await (await sharedBrowser()).newPage({ ignoreHTTPSErrors: true, timezoneId: "UTC" });
    page.setDefaultTimeout(patienceMs);
    const { urls, troubles } = await watch(page);
    const open = (route = "") => page.goto(`${api.target.url}/console#/${route}`);
    try {
      await open();
      await signIn(page, stack.key);
      await shows(page, "3 of 3 brokers working");
      await play(page, open);
      expect(troubles).toEqual([]);
      expect(urls.filter((url) => !url.startsWith(api.target.url) || url.includes("/dev/"))).toEqual([]);
    } finally {
      await screenshot(page, `stack-${title.replace(/\W+/g, "-")}`);
      await page.close();
    }
  });
}

flow("a topic is made and configured, and its records are produced, paged and found", async (page) => {
  await button(page, "New topic").click();
  await page.getByLabel("Name").fill("orders");
  await page.getByLabel("Partitions", { exact: true }).and(page.getByRole("spinbutton")).fill("2");
  await button(page, "Create").click();
  await link(page, "Config").click();
  await page.getByLabel("segment.ms").fill("60000");
  await confirm(page, "Review changes", "Save");
  await shows(page, "Saved segment.ms");

  await api.append("/v1/topics/orders/partitions/0", range(60));
  await link(page, "Records").click();
  await textbox(page, "Key").fill("eu/user 1+é");
  await textbox(page, "Value").fill("a needle");
  await button(page, "Produce").click();
  const newestFirst = ["a needle", ...range(60).map(String).reverse()];
  await showsValues(page, newestFirst.slice(0, 50));
  await button(page, "Older").click();
  await showsValues(page, newestFirst.slice(50));
  await find(page, "Key", "eu/user 1+é");
  await showsValues(page, ["a needle"]);
  await find(page, "Text", "59");
  await showsValues(page, ["59"]);
});

flow("a group is listed, rewound, paused and deleted", async (page, open) => {
  const { P, name: topic } = await api.createTopic();
  await api.append(P, range(10));
  await api.ok("POST", "/v1/groups/eu~2Fbilling~3A1/reset", { topic, to: 8 });
  await open("groups");
  await showsCells(page, "eu/billing:1", ["eu/billing:1", "Empty", "2", "0", "HTTP", topic]);
  await link(page, "eu/billing:1").click();
  await button(page, "Reset offsets").click();
  await button(page, "Preview").click();
  await shows(page, "8 offsets again");
  await button(page, "Reset").click();
  await shows(page, "Moved from 8 to 0");
  await confirm(page, "Pause");
  await shows(page, "Paused.");
  await confirm(page, "Delete group", "Delete");
  await shows(page, "No consumer groups yet");
});

flow("a key that is made there signs in, until it is deleted", async (page, open) => {
  await open("connect");
  await shows(page.getByRole("figure", { name: "URL", exact: true }), api.target.url);
  await shows(page, "no Kafka gateway");
  await open("transactions");
  await shows(page, "No open transactions");
  await open("keys");
  await button(page, "New key").click();
  await page.getByLabel("Name").fill("viewer");
  await page.getByLabel("Resource 1").fill("*");
  await button(page, "Create").click();
  const key = await page.locator("pre").textContent();
  await button(page, "Sign out").click();
  await signIn(page, key);
  await shows(page, "describe on *");
  await open("topics");
  await api.ok("DELETE", `/v1/keys/${key.split("_")[1]}`);
  await shows(page, "Signed out.");
});

flow("a wiped only replica turns red with no help but the schedule", async (page, open) => {
  const { P, name } = await api.createTopic({ assignment: [[1]] });
  await api.append(P, range(3));
  // A wipe shows only once a sweep has left its canary on the broker.
  await stack.sweep();
  await open(`topics/${name}/0`);
  await shows(page, "up to date");
  const { bucket, prefix } = stack.broker(1);
  await deleteObjects(bucket, prefix);
  await shows(page.locator(".verdict.bad"), "records cannot be read");
});

cleanLogsTest(stack);
