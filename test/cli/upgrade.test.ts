import { expect, onTestFinished, test } from "vitest";
import { createApp } from "../../functions/api/app.ts";
import { allowedFormat } from "../../shared/store/table/cluster-format.ts";
import { startFront } from "../client/front.ts";
import { memoryContext } from "../support/memory-context.ts";
import { runCli } from "./run.ts";

test("upgrade shows the format, changes it only once that is confirmed, and may be repeated", async () => {
  // The local server upgrades at its start, so this is the API by itself, as on a stack.
  const { ctx } = memoryContext();
  const app = createApp(ctx, { access: { kind: "open" } });
  const front = await startFront();
  onTestFinished(front.close);
  front.rule = async ({ url, method }) => {
    const response = await app.fetch(new Request(url, { method }));
    return { status: response.status, body: await response.text() };
  };
  const cli = (args: string, more = {}) => runCli(args, { env: { CAIRNLOG_URL: front.url }, ...more });

  expect((await cli("upgrade --dry-run")).out).toBe("The log is in format 1, and can be upgraded to 2.\n");
  expect((await cli("upgrade", { terminal: true, stdin: "n\n" })).code).not.toBe(0);
  expect(await allowedFormat(ctx)).toBe(1);
  expect((await cli("upgrade --yes")).out).toBe("The log is now in format 2.\n");
  expect(await allowedFormat(ctx)).toBe(2);
  expect((await cli("upgrade")).out).toBe("The log is in format 2, the newest.\n");
});
