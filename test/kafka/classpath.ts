import { execFile } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, renameSync } from "node:fs";
import { delimiter, join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { shortHash } from "../../shared/hash.ts";

const pom = fileURLToPath(new URL("pom.xml", import.meta.url));
const cache = fileURLToPath(new URL("../../.cache/kafka", import.meta.url));
const downloadMsMax = 15 * 60_000;

export const kafkaVersion = /<kafka\.version>(.+?)</.exec(readFileSync(pom, "utf8"))?.[1];

/** Apache Kafka's broker, client and codecs, for `java -cp`. Maven fetches them once, into `.cache/kafka`. */
export async function kafkaClasspath(): Promise<string> {
  const listing = join(cache, `classpath-${shortHash(8, readFileSync(pom))}.txt`);
  const read = () => readFileSync(listing, "utf8").trim();
  if (existsSync(listing) && read().split(delimiter).every(existsSync)) return read();

  mkdirSync(cache, { recursive: true });
  const draft = `${listing}.${process.pid}`;
  const options = [`-Dmaven.repo.local=${join(cache, "repository")}`, `-Dmdep.outputFile=${draft}`];
  try {
    await promisify(execFile)("mvn", ["-B", "-q", "-f", pom, ...options, "dependency:build-classpath"], {
      timeout: downloadMsMax,
    });
  } catch (error) {
    if (error.code === "ENOENT") throw new Error("Kafka's jars need Maven (mvn) and JDK 17 or later on the PATH");
    throw new Error(`Maven could not fetch Kafka ${kafkaVersion}:\n${error.stdout}${error.stderr}`);
  }
  renameSync(draft, listing);
  return read();
}
