import { CairnlogClient, CairnlogError, type ConfigChanges } from "cairnlog";

const log = new CairnlogClient({ url: process.argv[2] ?? "" });
await log.admin.createTopic({ name: "typed" });
const producer = log.producer("typed");
await producer.enqueue({ key: "a", value: { id: 9007199254740993n } });
await producer.flush();
for await (const record of log.consume({ topics: ["typed"], group: "app", stopAtEnd: true })) {
  console.log(`${record.keyText()} ${record.json<{ id: bigint }>().id}`);
}
await log.admin.describeTopic("absent").catch((error) => console.log(error instanceof CairnlogError && error.code));

// @ts-expect-error Unless the types were found, this would pass.
export const wrong: ConfigChanges = { "retention.weeks": 1 };
