import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { button, patienceMs, screenshot, shows, signIn } from "./page.ts";
import { adminKey, scene } from "./scene.ts";

const snippet = (page, name) => page.getByRole("figure", { name, exact: true });

async function copy(page, name) {
  await button(snippet(page, name), "Copy").click();
  await button(snippet(page, name), "Copied").waitFor();
  return page.evaluate(() => navigator.clipboard.readText());
}

async function run(program, args) {
  const env = { PATH: process.env.PATH, CAIRNLOG_KEY: adminKey };
  return (await promisify(execFile)(program, args, { env, timeout: patienceMs })).stdout;
}

scene(
  "the snippets that are copied run as they are, and hold no key",
  async ({ page, admin, server, open }) => {
    for (const name of ["a", "b", "c"]) await admin.createTopic({ name, partitions: 3 });
    await page.context().grantPermissions(["clipboard-read", "clipboard-write"]);
    await open("connect");
    await signIn(page, adminKey);
    assert.equal(await copy(page, "URL"), server.url);
    assert.equal(await copy(page, "Bootstrap servers"), server.bootstrapServers);
    assert.ok(!(await page.content()).includes(adminKey));
    await screenshot(page, "connect");

    assert.match(
      await run("sh", ["-c", await copy(page, "curl")]),
      /"topic":"a".*"key":"user-1","value":\{"total": 12\}/,
    );
    await page.getByLabel("Topic").selectOption("b");
    const client = new URL("../../client/index.ts", import.meta.url).href;
    const program = (await copy(page, "Client")).replace('"cairnlog"', JSON.stringify(client));
    assert.equal(
      await run(process.execPath, ["--import=tsx", "--input-type=module", "-e", program]),
      'user-1 {"total":12}\n',
    );
    await page.getByLabel("Topic").selectOption("c");
    assert.equal(await run("sh", ["-c", await copy(page, "kcat")]), '{"total": 12}\n');
    const ends = async (name) => (await admin.describeTopic(name)).partitions.map(({ logEndOffset }) => logEndOffset);
    assert.deepEqual(await ends("c"), await ends("a"));
    await page.getByLabel("The gateway has a certificate").check();
    await shows(snippet(page, "kcat"), "security.protocol=SASL_SSL");
  },
  { adminKey },
);

scene(
  "without a gateway there is no Kafka address",
  async ({ page, open }) => {
    await open("connect");
    await shows(page, "This log has no Kafka gateway");
    assert.equal(await snippet(page, "kcat").count(), 0);
    assert.doesNotMatch(await snippet(page, "curl").textContent(), /Authorization/);
  },
  { kafka: false },
);
