import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { CairnlogClient } from "../../client/index.ts";
import { all, patiently } from "../client/cluster.ts";
import { removeFolder, scratchFolder } from "../support/scratch.ts";
import { startTestServer } from "../support/server.ts";

/** A handler that returns, for each order, the records that its value spells out in JavaScript. */
const handler = `export const handler = ({ records }) => {
  const outputs = Object.values(records)[0].map(({ value }) => new Function("return " + atob(value))());
  return outputs.length === 1 ? outputs[0] : outputs.flat();
};`;

async function pushing(consumer) {
  const folder = scratchFolder();
  onTestFinished(() => removeFolder(folder));
  const module = join(folder, "handler.mjs");
  writeFileSync(module, handler);
  const settings = {
    handler: module,
    topics: ["orders"],
    group: "g",
    batchSize: 1,
    retryAttempts: 0,
    deadLetterTopic: "dead",
  };
  const server = await startTestServer({ consumers: [{ ...settings, ...consumer }] });
  onTestFinished(server.close);
  const log = new CairnlogClient({ url: server.url });
  for (const name of ["dead", "invoices", "other", "orders"]) await log.admin.createTopic({ name });
  const read = (topic) => all(log.consume({ topic, stopAtEnd: true }));
  async function deliver(...values) {
    await log.transact({ records: values.map((value) => ({ topic: "orders", value })) });
    await expect.poll(async () => (await log.admin.describeGroup("g")).offsets, patiently).toMatchObject([{ lag: 0 }]);
  }
  return { read, deliver };
}

test("a handler's records are committed with its offset", async () => {
  const { read, deliver } = await pushing({ outputTopics: ["invoices"] });
  await deliver(
    '[{ topic: "invoices", key: "a", value: "text" }, { topic: "invoices", value: { cents: 5 } }]',
    "undefined",
    "[]",
    '[{ topic: "invoices", value: "aGk=", encoding: "base64" }]',
  );
  expect((await read("invoices")).map((record) => record.text())).toEqual(["text", '{"cents":5}', "hi"]);
  expect(await read("dead")).toEqual([]);
});

test("a bad return value is a failure of the handler, and none of its records is written", async () => {
  const { read, deliver } = await pushing({ outputTopics: ["invoices"] });
  const causes = {
    '"ok"': "must be a list",
    '[{ topic: "invoices", value: 1 }, { topic: "other", value: 1 }]': "not one of its outputTopics",
    '[{ topic: "invoices", valeu: 1 }]': 'unknown field "valeu"',
    '[{ topic: "invoices", value: Buffer.from("x") }]': "has a Buffer as its value",
    '[{ topic: "invoices", value: 1, partition: 7 }]': "names partition 7",
  };
  await deliver(...Object.keys(causes));
  const errors = (await read("dead")).map(({ headers }) => String(Buffer.from(headers.at(-1).value)));
  expect(errors).toEqual(Object.values(causes).map((cause) => expect.stringContaining(cause)));
  expect([await read("invoices"), await read("other")]).toEqual([[], []]);
});

test("without outputTopics the return value is ignored", async () => {
  const { read, deliver } = await pushing({});
  await deliver('[{ topic: "invoices", value: 1 }]', '"ok"');
  expect([await read("invoices"), await read("dead")]).toEqual([[], []]);
});
