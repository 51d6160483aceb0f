// npm run test:kafka: Apache Kafka's own code reads what cairnlog writes, and writes what cairnlog must read.

import { removeFolder, scratchFolder } from "../support/scratch.ts";
import { kafkaClasspath, kafkaVersion } from "./classpath.ts";
import { checkCodecFiles, checkDamageIsNoticed } from "./codec-files.ts";
import { checkCompactedLogs, checkJavaBatches, checkSealedLogs } from "./server.ts";
import { checkTransactionFiles } from "./transactions.ts";
import { checkWireMessages } from "./wire.ts";

const checks = {
  "Kafka reads segments built by the codec": checkCodecFiles,
  "Damaged files are noticed": checkDamageIsNoticed,
  "Kafka reads the server's segments in every codec and timestamp type": checkSealedLogs,
  "Kafka reads compacted segments": checkCompactedLogs,
  "Batches from Kafka's Java client come back unchanged": checkJavaBatches,
  "Kafka reads the markers and .txnindex files of its Java client's transactions": checkTransactionFiles,
  "Kafka's classes and the gateway's codec agree on every message": checkWireMessages,
};

await kafkaClasspath();
console.log(`Apache Kafka ${kafkaVersion}`);
const scratch = scratchFolder();
for (const [title, check] of Object.entries(checks)) {
  try {
    console.log(`ok    ${title}: ${await check(scratch)}`);
  } catch (error) {
    console.error(`FAIL  ${title}:`, error);
    process.exitCode = 1;
  }
}
if (process.exitCode) console.error(`The files are kept in ${scratch}`);
else removeFolder(scratch);
