import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import manifest from "../../package.json" with { type: "json" };
import { startFront } from "../client/front.ts";
import { python } from "../clients/install.ts";
import { removeFolder, scratchFolder } from "../support/scratch.ts";
import { binIn, exec, serve } from "./shell.ts";

const root = fileURLToPath(new URL("../..", import.meta.url));
const scratch = scratchFolder();
/** The working tree as a fresh clone of it would be, so that changes are checked before they are committed. */
const clone = join(scratch, "clone");
const patiently = { timeout: 120_000, interval: 200 };

beforeAll(async () => {
  const files = await exec(root, "git", ["ls-files", "-z", "--cached", "--others", "--exclude-standard"]);
  for (const file of files.split("\0")) {
    if (file && existsSync(join(root, file))) cpSync(join(root, file), join(clone, file));
  }
  const git = (...args: string[]) =>
    exec(clone, "git", ["-c", "user.name=test", "-c", "user.email=test@invalid", ...args]);
  await git("init");
  await git("add", ".");
  await git("commit", "--no-gpg-sign", "--message", "Snapshot");
});
afterAll(() => removeFolder(scratch));

const sources = {
  git: async () => `git+${pathToFileURL(clone)}`,
  tarball: async () => join(clone, (await exec(clone, "npm", ["pack", "--silent"])).trim()),
};

describe.each(Object.keys(sources))("installed from %s", (source) => {
  const folder = join(scratch, source);
  const installed = join(folder, "node_modules", "cairnlog");
  let server: Awaited<ReturnType<typeof serve>>;
  const variables = () => ({ CAIRNLOG_URL: server.url, CAIRNLOG_STATE_DIR: join(folder, "state") });
  const cairnlog = (line: string) => exec(folder, binIn(folder), line.split(" "), variables());
  const node = (...args: string[]) => exec(folder, process.execPath, args, variables());

  beforeAll(async () => {
    mkdirSync(folder);
    writeFileSync(join(folder, "package.json"), "{}");
    await exec(folder, "npm", ["install", await sources[source]()]);
    cpSync(join(installed, "examples"), join(folder, "examples"), { recursive: true });
    const consumer =
      "--consumer examples/webhook/handler/index.mjs --topics payments --dead-letter-topic payments-dead";
    server = await serve(folder, consumer.split(" "));
  });
  afterAll(() => server?.stop());

  test("it brings its licences, and neither sources, tools, the CDK nor an AWS SDK", async () => {
    expect(await exec(folder, "npx", ["--no", "--", "cairnlog", "--version"])).toBe(`${manifest.version}\n`);
    expect(readFileSync(join(installed, "LICENSE"), "utf8")).toContain("Apache License");
    const notices = readFileSync(join(installed, "dist/THIRD-PARTY-NOTICES.txt"), "utf8");
    for (const name of ["hono", "preact", "@aws-sdk/client-s3", "@bokuweb/zstd-wasm"])
      expect(notices).toContain(`\n${name} `);
    expect(readdirSync(join(installed, "cli"))).toEqual(["bin.mjs"]);
    expect(
      readdirSync(join(folder, "node_modules")).filter((name) => /^(@aws|aws-cdk|constructs|esbuild|tsx)/.test(name)),
    ).toEqual([]);
  });

  test("its docs have their images", () => {
    const docs = join(installed, "docs");
    const pages = readdirSync(docs).filter((name) => name.endsWith(".md"));
    const images = pages.flatMap((page) => [...readFileSync(join(docs, page), "utf8").matchAll(/!\[.*?\]\((.+?)\)/g)]);
    expect(images.length).toBeGreaterThan(0);
    expect(images.map(([, path]) => path).filter((path) => !existsSync(join(docs, path)))).toEqual([]);
  });

  test("a file goes into a zstd topic and comes back, and its segment can be dumped", async () => {
    const text = Array.from({ length: 2_000 }, (_, at) => `line ${at} é\n`).join("");
    writeFileSync(join(folder, "lines.txt"), text);
    await cairnlog("topics create lines --config compression.type=zstd");
    await cairnlog("produce lines lines.txt");
    expect(await cairnlog("consume lines --exit")).toBe(text);
    await cairnlog("partitions maintain lines 0");
    const [{ key }] = JSON.parse(await cairnlog("partitions segments lines 0 --replica 1 --json"));
    expect(await cairnlog(`dump-log .cairnlog/brokers/1/${key}`)).toMatch(/codec: zstd.*value: line 1999 é\n$/s);
  });

  test("the console is served, with its script and style", async () => {
    const page = await fetch(`${server.url}/console`);
    const assets = [...(await page.text()).matchAll(/(?:src|href)="([^"]+\.(?:js|css)[^"]*)"/g)];
    expect(assets).toHaveLength(2);
    for (const [, path] of assets) {
      const asset = await fetch(new URL(path, page.url));
      expect([asset.status, (await asset.text()).length > 1_000]).toEqual([200, true]);
    }
  });

  test("the bundled AWS SDK can ask for a stack", async () => {
    const aws = await startFront();
    onTestFinished(aws.close);
    const refusal = "<Code>ValidationError</Code><Message>No such stack</Message>";
    aws.rule = () => ({ status: 400, body: `<ErrorResponse><Error>${refusal}</Error></ErrorResponse>` });
    const account = {
      AWS_ENDPOINT_URL: aws.url,
      AWS_REGION: "us-east-1",
      AWS_ACCESS_KEY_ID: "test",
      AWS_SECRET_ACCESS_KEY: "test",
      AWS_CONFIG_FILE: "no-such-file",
      AWS_SHARED_CREDENTIALS_FILE: "no-such-file",
    };
    const listing = exec(folder, binIn(folder), ["topics", "list", "--stack", "Absent"], account);
    await expect(listing).rejects.toThrow("Cannot read the stack Absent: No such stack");
  });

  test("CommonJS can require the client", async () => {
    const script = 'new (require("cairnlog").CairnlogClient)({ url: process.env.CAIRNLOG_URL }).admin.listBrokers()';
    expect(await node("-e", `${script}.then(({ length }) => console.log(String(length)))`)).toBe("3\n");
  });

  test("the account example cannot be overdrawn", async () => {
    expect(await node("examples/account/main.mjs")).toContain("3 of 5 withdrawals went through. Balance: 10 cents.");
  });

  test("the webhook example handles a redelivery once, and sets a bad delivery aside", async () => {
    for (const topic of ["payments-dead", "payments"]) await cairnlog(`topics create ${topic}`);
    const paid = (order: string) => JSON.stringify({ order, cents: 1250 });
    for (const [id, body] of [
      ["1", paid("A")],
      ["1", paid("A")],
      ["2", "not JSON"],
      ["3", paid("B")],
    ]) {
      const url = `${server.url}/v1/topics/payments/raw?idempotencyHeader=X-Delivery-Id`;
      expect((await fetch(url, { method: "POST", headers: { "X-Delivery-Id": id }, body })).status).toBe(200);
    }
    await expect.poll(server.output, patiently).toContain("Order B was paid: 1250 cents (offset 2).");
    expect(server.output()).toContain("Order A was paid: 1250 cents (offset 0).");
    expect(await cairnlog("consume payments-dead --exit")).toBe("not JSON\n");
  });

  test.each(["over_http.py", "with_kafka_client.py"])(
    "the Python example %s goes on after its last run",
    async (name) => {
      const addresses = { ...variables(), BOOTSTRAP_SERVERS: server.bootstrapServers, NO_PROXY: "127.0.0.1" };
      const run = () => exec(folder, python("kafka-python"), [`examples/python/${name}`], addresses);
      expect([await run(), await run()]).toEqual(Array(2).fill("ann paid 1250 cents\nann paid 300 cents\n"));
      const group = name.includes("http") ? "http-billing" : "kafka-billing";
      const { offsets } = JSON.parse(await cairnlog(`groups describe ${group} --json`));
      expect(offsets).toContainEqual(expect.objectContaining({ offset: 4, lag: 0 }));
    },
  );

  test.skipIf(process.features.typescript)("a TypeScript handler asks for tsx", async () => {
    writeFileSync(join(folder, "typed.ts"), "export const handler = (_: unknown) => {};");
    const starting = cairnlog("serve --port 0 --data typed --consumer typed.ts --topics t");
    await expect(starting).rejects.toThrow("npm install --save-dev tsx");
  });

  describe("with the CDK, TypeScript and vitest beside it", () => {
    beforeAll(async () => {
      const tools = ["aws-cdk-lib", "constructs", "typescript", "@types/node", "tsx", "vitest"];
      await exec(folder, "npm", ["install", ...tools.map((name) => `${name}@${manifest.devDependencies[name]}`)]);
      cpSync(join(root, "test/package/app"), folder, { recursive: true });
      await node("node_modules/typescript/bin/tsc");
    });

    const resourcesOf = (template: string) =>
      Object.values(JSON.parse(readFileSync(join(folder, template), "utf8")).Resources);

    test("a typed app produces and consumes", async () => {
      expect(await node("built/orders.mjs", server.url)).toBe("a 9007199254740993\nUNKNOWN_TOPIC_OR_PARTITION\n");
    });

    test("a user's tests pass with cairnlog/testing", async () => {
      const report = await node("node_modules/vitest/vitest.mjs", "run", "embedded.test.mts", "--reporter=json");
      expect(JSON.parse(report)).toMatchObject({ success: true, numPassedTests: 4 });
    });

    test("an embedded log runs a TypeScript handler, and lets the process end", async () => {
      expect(await node("built/embedded.mjs")).toBe("TYPED\n");
    });

    test("a user's stack synthesizes, with the prebuilt functions as its assets", async () => {
      await node("built/stack.cjs");
      expect(resourcesOf("user.out/User.template.json")).toContainEqual(
        expect.objectContaining({ Type: "AWS::DynamoDB::Table" }),
      );
      const bundles = readdirSync(join(folder, "user.out")).filter((name) =>
        existsSync(join(folder, "user.out", name, "index.mjs")),
      );
      expect(bundles.length).toBeGreaterThanOrEqual(5);
    });

    test("the webhook example's stack synthesizes", async () => {
      await exec(join(folder, "examples/webhook"), process.execPath, ["app.mjs"], {
        CDK_OUTDIR: join(folder, "webhook.out"),
      });
      expect(JSON.stringify(resourcesOf("webhook.out/Webhook.template.json"))).toContain("fulfilment");
    });
  });
});

test("in a clone, npx runs the sources and builds nothing", async () => {
  removeFolder(join(clone, "dist"));
  await exec(clone, process.execPath, ["scripts/install-missing.mjs"]);
  expect(await exec(clone, "npx", ["--cache", join(scratch, "npx"), "--no", "--", "cairnlog", "--version"])).toBe(
    `${manifest.version}\n`,
  );
  expect(existsSync(join(clone, "dist"))).toBe(false);
});
