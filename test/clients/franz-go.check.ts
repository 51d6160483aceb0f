import { expect, test } from "vitest";
import { startCluster } from "./cluster.ts";
import { franzGoSuite } from "./install.ts";
import { start } from "./processes.ts";

/** Those that use the brokers in KGO_SEEDS and need no API beyond ours. The suite's others dial addresses of their own. */
const names = `
  AddRemovePartitions Client_Produce Client_ProduceLargeMessages ConsumeMaxDecompressBatchBytes ConsumeTopicRetrieval
  ConsumeTopicRetrieval_Many DirectPartitionPurge GroupETL GroupSimple HookPollStart Issue1034 Issue325 Issue337 Issue434
  Issue523 Issue648 Issue769 Issue810 Issue831 Issue865 IssueProduceSyncManualPartitionNegativeDoesNotPanic PauseIssue489
  PauseIssueOct2023 Ping Pooling TxnEtl UnknownGroupOffsetFetchPinned ConsumeRegex IssueFetchLargerThanBrokerMaxReadBytes`
  .trim()
  .split(/\s+/);

test(`${names.length} of franz-go's own integration tests pass, with three replicas`, async () => {
  const suite = franzGoSuite();
  const { bootstrap } = await startCluster(["--default-partitions", "4"]);
  const env = { KGO_SEEDS: bootstrap, KGO_TEST_RF: "3", KGO_TEST_RECORDS: "20000", KGO_LOG_LEVEL: "none" };
  const args = ["-test.v", "-test.parallel", "2", "-test.run", `^Test(${names.join("|")})$`];
  const { code, stdout } = await start(suite, args, { env }).exited;
  const verdicts = [...stdout.matchAll(/^--- (\w+): Test(\w+)/gm)].map(([, verdict, name]) => [name, verdict]);
  expect(Object.fromEntries(verdicts)).toEqual(Object.fromEntries(names.map((name) => [name, "PASS"])));
  expect(code).toBe(0);
});
