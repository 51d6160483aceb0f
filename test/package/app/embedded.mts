import { startCairnlog, type TestLogOptions } from "cairnlog/testing";

const log = await startCairnlog({ consumers: [{ handler: "handler.ts", topics: ["in"], outputTopics: ["out"] }] });
for (const name of ["out", "in"]) await log.client.admin.createTopic({ name });
await log.client.produce("in", [{ value: "typed" }]);
for await (const record of log.client.consume({ topic: "out", limit: 1 })) console.log(record.text());
await log.stop();

// @ts-expect-error Unless the types were found, this would pass.
export const wrong: TestLogOptions = { topics: { orders: { partitions: "three" } } };
