import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { CairnlogClient } from "../../client/index.ts";
import { InitProducerId, Metadata } from "../../shared/kafka/wire/apis.ts";
import { all } from "../client/cluster.ts";
import { kafkaClient, nameOf, sequenced } from "../gateway/local-gateway.ts";
import { eventually, range } from "../http/api.ts";
import { cleanLogsTest, deployedStack } from "./deployment.ts";
import { startCliGateway, startTask } from "./gateways.ts";

const stack = deployedStack({}, "test/stack/invoices-app.ts");
const clientAt = (url: string) => new CairnlogClient({ url, key: stack.key, retryMs: 120_000 });

async function started<Gateway extends { stop(signal: "SIGKILL"): unknown }>(starting: Promise<Gateway>) {
  const gateway = await starting;
  onTestFinished(() => gateway.stop("SIGKILL"));
  return gateway;
}

async function loggedIn({ bootstrapServers }) {
  const client = await kafkaClient(bootstrapServers);
  expect(nameOf((await client.login(stack.key)).errorCode)).toBe("NONE");
  return client;
}

test("Kafka and HTTP producers share a partition through two gateways and the functions, and one gateway dies", async () => {
  const [doomed, survivor] = [await started(startTask(stack, 250)), await started(startCliGateway(stack))];
  const ordersOf = (sender: string) => range(12).map((at) => ({ id: `${sender}${at}`, cents: at }));

  async function overKafka() {
    let client = await loggedIn(doomed);
    const { producerId } = await client.send(InitProducerId, { transactionalId: null });
    for (const [sequence, order] of ordersOf("kafka").entries()) {
      const send = () => client.produce(sequenced(producerId, sequence, [JSON.stringify(order)]), { name: "orders" });
      const sending = send().catch(() => undefined);
      if (sequence === 5) {
        await sleep(150);
        await doomed.stop("SIGKILL");
        client = await loggedIn(survivor);
      }
      expect(nameOf(((await sending) ?? (await send())).errorCode)).toBe("NONE");
    }
  }
  async function overHttp(sender: string, url: string) {
    for (const value of ordersOf(sender)) await clientAt(url).append("orders", 0, [{ value }]);
  }
  await Promise.all([overKafka(), overHttp("lambda", stack.target.url), overHttp("gateway", survivor.url)]);

  const idsIn = async (topic: string, field: string) =>
    (await all(clientAt(stack.target.url).consume({ topic, stopAtEnd: true }))).map((record) => record.json()[field]);
  const stored = await idsIn("orders", "id");
  for (const sender of ["kafka", "lambda", "gateway"]) {
    expect(stored.filter((id) => id.startsWith(sender))).toEqual(ordersOf(sender).map(({ id }) => id));
  }
  await eventually(async () => expect((await idsIn("invoices", "order")).sort()).toEqual(stored.toSorted()), 200_000);
});

test("a gateway needs a key on both fronts, and makes no topic unasked", async () => {
  const gateway = await started(startCliGateway(stack));
  expect((await fetch(`${gateway.url}/v1/topics`)).status).toBe(401);
  const request = { topics: [{ name: "unasked" }], allowAutoTopicCreation: true };
  await expect((await kafkaClient(gateway.bootstrapServers)).send(Metadata, request)).rejects.toThrow("closed");
  const { topics } = await (await loggedIn(gateway)).send(Metadata, request);
  expect(nameOf(topics[0].errorCode)).toBe("UNKNOWN_TOPIC_OR_PARTITION");
  expect(await gateway.stop("SIGTERM")).toEqual([0, null]);
});

test("the task is healthy, reports its metrics, and on SIGTERM commits and answers what it holds", async () => {
  await stack.api.ok("POST", "/v1/topics", { name: "t" });
  const task = await started(startTask(stack, 5_000));
  expect(await task.healthCheck()).toBe(0);
  const [kafka, http] = [await loggedIn(task), clientAt(task.url)];
  await http.append("t", 0, [{ value: "opens the window" }]);

  const held = [kafka.produce(sequenced(7, 0, ["kafka"])), http.append("t", 0, [{ value: "http" }], { retryMs: 0 })];
  await sleep(500);
  expect(await task.stop("SIGTERM")).toEqual([0, null]);
  expect((await Promise.all(held)).map(({ baseOffset }) => baseOffset).sort()).toEqual([1, 2]);
  expect(await stack.api.get("/v1/topics/t/partitions/0")).toMatchObject({ highWatermark: 3 });
  expect(await task.healthCheck()).toBe(1);
  expect(task.lines.join()).toContain('"GatewayConnections":0');
});

cleanLogsTest(stack);
