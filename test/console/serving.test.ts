import { build } from "esbuild";
import { expect, test, vi } from "vitest";
import { prebuiltConsole } from "../../console/build/plugin.ts";
import { consoleRoutes } from "../../functions/api/routes/console.ts";

const assets = { script: "run()", style: "body{}" };

test("every file carries the strict policy, and the page has nothing inline", async () => {
  const app = consoleRoutes(async () => assets);
  for (const path of ["/console", "/console/app.js", "/console/app.css", "/console/icon.svg"]) {
    const { status, headers } = await app.request(path);
    expect(status).toBe(200);
    expect(headers.get("content-security-policy")).toMatch(/^default-src 'none'; script-src 'self'; style-src 'self';/);
    expect(headers.get("x-content-type-options")).toBe("nosniff");
  }
  expect(await (await app.request("/console")).text()).not.toMatch(/<style|style=|<script[^>]*>[^<]|https?:/);
  expect((await app.request("/console/__proto__")).status).toBe(404);
});

test("only an address that names the present bytes is cached for good", async () => {
  const app = consoleRoutes(async () => assets);
  const page = await app.request("/console");
  const address = /console\/app\.js[^"]+/.exec(await page.text())[0];
  const cacheControl = async (path) => (await app.request(path)).headers.get("cache-control");
  expect(await cacheControl("/console")).toBe("no-cache");
  expect(await cacheControl(`/${address}`)).toContain("immutable");
  expect(await cacheControl("/console/app.js?v=another")).toBe("no-cache");

  const headers = { "if-none-match": page.headers.get("etag") };
  expect((await app.request("/console", { headers })).status).toBe(304);
  const redeployed = consoleRoutes(async () => ({ ...assets, script: "runAnew()" }));
  expect((await redeployed.request("/console", { headers })).status).toBe(200);
});

test("the assets are loaded at the first request, and again only after a failure", async () => {
  const load = vi.fn().mockRejectedValueOnce(new Error("broken")).mockResolvedValue(assets);
  const app = consoleRoutes(load).onError((_, c) => c.text("", 500));
  expect(load).not.toHaveBeenCalled();
  for (const status of [500, 200, 200]) expect((await app.request("/console")).status).toBe(status);
  expect(load).toHaveBeenCalledTimes(2);
});

test.each([
  ["local", true],
  ["deployed", false],
])("a bundle of the %s loader needs no other file; fault code: %s", async (edition, hasFaults) => {
  const { outputFiles, metafile } = await build({
    entryPoints: [`console/assets/${edition}.ts`],
    plugins: [prebuiltConsole()],
    bundle: true,
    write: false,
    metafile: true,
  });
  expect(Object.keys(metafile.inputs)).toHaveLength(1);
  expect(outputFiles[0].text).toContain("High watermark");
  expect(/\/dev\/|wipe/i.test(outputFiles[0].text)).toBe(hasFaults);
});
