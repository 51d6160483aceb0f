// Each client is installed by name at its first use, under `.cache/`. kcat comes from the system's packages.
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { fileURLToPath } from "node:url";
import { shortHash } from "../../shared/hash.ts";
import { kafkaClasspath } from "../kafka/classpath.ts";
import { pythonTool } from "../support/python.ts";

/** The Go clients' versions are in programs/go/go.mod, and Kafka's is in ../kafka/pom.xml. */
const versions = { kafkajs: "2.2.4", "confluent-kafka": "2.16.2", "kafka-python": "3.0.13" };
const installMsMax = 9 * 60_000;

export const programPath = (path: string) => fileURLToPath(new URL(`programs/${path}`, import.meta.url));

function cached(name: string, fill: (folder: string) => void): string {
  const folder = fileURLToPath(new URL(`../../.cache/clients/${name}`, import.meta.url));
  const finished = join(folder, "installed");
  if (existsSync(finished)) return folder;
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder, { recursive: true });
  fill(folder);
  writeFileSync(finished, "");
  return folder;
}

const build = (command: string, args: string[], cwd: string) =>
  execFileSync(command, args, { cwd, stdio: "inherit", timeout: installMsMax });

const filesIn = (folder: string) => readdirSync(programPath(folder)).map((name) => programPath(`${folder}/${name}`));

const hashOf = (files: string[], ...more: string[]) =>
  shortHash(8, ...files.map((file) => readFileSync(file)), ...more);

export const python = (client: "confluent-kafka" | "kafka-python") =>
  join(pythonTool(client, versions[client]), "python");

/** The folder for NODE_PATH. */
export function kafkajsModules(): string {
  const options = ["--prefix", ".", "--ignore-scripts", "--no-audit", "--no-fund", "--silent"];
  const folder = cached(`kafkajs-${versions.kafkajs}`, (folder) =>
    build("npm", ["install", ...options, `kafkajs@${versions.kafkajs}`], folder),
  );
  return join(folder, "node_modules");
}

function goProgram(name: string, args: (output: string) => string[]): string {
  const folder = cached(`${name}-${hashOf(filesIn("go"))}`, (folder) =>
    build("go", args(join(folder, name)), programPath("go")),
  );
  return join(folder, name);
}

export const saramaTour = () => goProgram("sarama", (output) => ["build", "-buildvcs=false", "-o", output, "."]);

/** The integration tests that franz-go ships in its module. */
export const franzGoSuite = () =>
  goProgram("franz-go", (output) => ["test", "-vet=off", "-c", "-o", output, "github.com/twmb/franz-go/pkg/kgo"]);

/** Kafka's jars, and the programs in programs/java. */
export async function javaClasspath(): Promise<string> {
  const [jars, sources] = [await kafkaClasspath(), filesIn("java")];
  const classes = cached(`java-${hashOf(sources, jars)}`, (folder) =>
    build("javac", ["-proc:none", "-cp", jars, "-d", ".", ...sources], folder),
  );
  return classes + delimiter + jars;
}
