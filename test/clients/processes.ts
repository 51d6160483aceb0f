import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { onTestFailed, onTestFinished } from "vitest";
import { removeFolder, scratchFolder } from "../support/scratch.ts";
import { javaClasspath } from "./install.ts";

const runMsMax = 5 * 60_000;
const shownCharactersMax = 4_000;

export const linesOf = (text: string) => text.split(/\r?\n/).filter((line) => line !== "");

/** A program that ends with the test at the latest. If the test fails, its last output is shown. */
export function start(command: string, args: string[], { env = {}, input = "", name = command } = {}) {
  const child = spawn(command, args, { env: { ...process.env, ...env }, timeout: runMsMax, killSignal: "SIGKILL" });
  const output = { stdout: "", stderr: "" };
  for (const stream of ["stdout", "stderr"])
    child[stream].setEncoding("utf8").on("data", (text) => (output[stream] += text));
  // A program may end without reading its input.
  child.stdin.on("error", () => {}).end(input);
  const exited = once(child, "close").then(([code]) => ({ code, ...output }));
  const tail = () => [output.stdout, output.stderr].map((text) => text.slice(-shownCharactersMax)).join("\n");
  const stop = (signal: NodeJS.Signals = "SIGTERM") => {
    child.kill(signal);
    return exited;
  };
  onTestFailed(() => void (child.exitCode === 0 || console.error(`--- ${name}\n${tail()}`)));
  onTestFinished(async () => void (await stop("SIGKILL")));
  return {
    output,
    exited,
    stop,
    /** The whole lines that it has printed so far. */
    lines: () => linesOf(output.stdout.slice(0, output.stdout.lastIndexOf("\n") + 1)),
    /** What it printed, once it has ended with success. */
    async succeeded() {
      const { code, stdout } = await exited;
      if (code !== 0) throw new Error(`${name} ${args.slice(-8).join(" ").slice(-300)} exited with ${code}`);
      return stdout;
    },
  };
}

export const kcat = (bootstrap: string, args: string[], input = "") =>
  start("kcat", ["-b", bootstrap, ...args], { input });

/** These runs are short, so the JVM's optimising compiler and parallel collector would cost more than they save. */
const jvmOptions = [
  "-Xmx512m",
  "-XX:TieredStopAtLevel=1",
  "-XX:+UseSerialGC",
  "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
];

export async function java(main: string, args: string[], options = {}) {
  return start("java", [...jvmOptions, main, ...args], {
    ...options,
    env: { CLASSPATH: await javaClasspath() },
    name: main,
  });
}

/** A class of Kafka's `tools` package, which is what a script such as kafka-topics.sh runs. */
export const kafkaTool = (name: string, bootstrap: string, args: string[], options = {}) =>
  java(`org.apache.kafka.tools.${name}`, ["--bootstrap-server", bootstrap, ...args], options);

export function testFolder(): string {
  const folder = scratchFolder();
  onTestFinished(() => removeFolder(folder));
  return folder;
}

export function testFile(text: string): string {
  const file = join(testFolder(), "file");
  writeFileSync(file, text);
  return file;
}

export const propertiesOf = (settings: object) =>
  Object.entries(settings)
    .map(([name, value]) => `${name}=${value}\n`)
    .join("");

export const propertiesFile = (settings: object) => testFile(propertiesOf(settings));
