import assert from "node:assert/strict";
import { test } from "node:test";
import { Admin } from "../../client/admin.ts";
import { Transport } from "../../client/transport.ts";
import type { ServerOptions } from "../../local/options.ts";
import { startTestServer } from "../support/server.ts";
import { sharedBrowser } from "./browser.ts";
import { patienceMs, screenshot, watch } from "./page.ts";

export const adminKey = "console-test-admin-key-0123456789";

type Options = ServerOptions & { timezoneId?: string };

async function setUp({ timezoneId = "UTC", ...options }: Options) {
  const browser = await sharedBrowser();
  const server = await startTestServer(options);
  const page = await browser.newPage({ viewport: { width: 1180, height: 760 }, timezoneId });
  page.setDefaultTimeout(patienceMs);
  const transport = new Transport({ url: server.url, key: options.adminKey });
  const admin = new Admin(transport);
  return {
    ...(await watch(page)),
    server,
    page,
    transport,
    admin,
    open: (route = "") => page.goto(`${server.url}/console${route && `#/${route}`}`),
    /** Makes a key from scopes such as "describe topic:orders". */
    makeKey(scopes: string[], fields = {}) {
      const pairs = scopes.map((scope) => scope.split(" ")).map(([action, resource]) => ({ action, resource }));
      return admin.createKey({ name: "test", scopes: pairs, ...fields });
    },
    setFault: (id: number, mode: string) =>
      transport.request({ method: "PUT", path: `/dev/brokers/${id}/fault`, body: { mode } }),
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
  options: Options = {},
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
