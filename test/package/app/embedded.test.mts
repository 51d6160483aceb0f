// A user's test. The package's check runs it with the vitest that is installed beside it.
import { CairnlogError, decodePushEvent, type PushEvent } from "cairnlog";
import { buildPushEvent, startCairnlog } from "cairnlog/testing";
import { expect, onTestFinished, test } from "vitest";

const totalsIn = (event: PushEvent) => decodePushEvent(event).map((record) => record.json<{ total: number }>().total);

test.concurrent.for([1, 2])(
  "a handler gets its orders, with broker %i down",
  { timeout: 120_000 },
  async (broker, { expect }) => {
    const totals: number[] = [];
    await using log = await startCairnlog({
      topics: { orders: { partitions: 3, config: { "compression.type": "zstd" } } },
      consumers: [{ handler: (event) => totals.push(...totalsIn(event)), topics: ["orders"] }],
    });
    await log.failBroker(broker);
    await log.client.produce("orders", [{ key: "a", value: { total: broker } }]);
    await expect.poll(() => totals, { timeout: 60_000 }).toEqual([broker]);
    expect(log.bootstrapServers.split(",")).toHaveLength(3);
  },
);

test("its client throws the package's own errors", { timeout: 120_000 }, async () => {
  const log = await startCairnlog();
  onTestFinished(log.stop);
  await expect(log.client.admin.describeTopic("absent")).rejects.toBeInstanceOf(CairnlogError);
});

test("a handler can be called with no server", () => {
  expect(totalsIn(buildPushEvent("orders", [{ value: { total: 7 } }]))).toEqual([7]);
});
