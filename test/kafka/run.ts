// npm run test:kafka: Apache Kafka's own code reads what cairnlog writes, and writes what cairnlog must read.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { kafkaClasspath, kafkaVersion } from "./classpath.ts";
import { checkCodecFiles, checkDamageIsNoticed } from "./codec-files.ts";

const checks = {
  "Kafka reads segments built by the codec": checkCodecFiles,
  "Damaged files are noticed": checkDamageIsNoticed,
};

await kafkaClasspath();
console.log(`Apache Kafka ${kafkaVersion}`);
const scratch = mkdtempSync(join(tmpdir(), "cairnlog-kafka-"));
for (const [title, check] of Object.entries(checks)) {
  try {
    console.log(`ok    ${title}: ${await check(scratch)}`);
  } catch (error) {
    console.error(`FAIL  ${title}:`, error);
    process.exitCode = 1;
  }
}
if (process.exitCode) console.error(`The files are kept in ${scratch}`);
else rmSync(scratch, { recursive: true });
