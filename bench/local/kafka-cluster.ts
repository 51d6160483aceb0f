import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { systemClock } from "../../shared/clock.ts";
import { timedOut, within } from "../../shared/waiting.ts";
import { kafkaClasspath } from "../../test/kafka/classpath.ts";
import { removeFolder, scratchFolder } from "../../test/support/scratch.ts";
import { pace } from "./system.ts";

const host = "127.0.0.1";
const brokers = [1, 2, 3];
/** A process of its own, so that the quorum outlives any broker's failure, as cairnlog's table does. */
const controller = 4;
const answerMsMax = 5 * 60_000;
const logCharactersMax = 4_000;
const driverSource = fileURLToPath(new URL("KafkaDriver.java", import.meta.url));
/** The heap and collector of Kafka's start script, without its JMX listener. */
const javaOptions = [
  ...["-Xms1G", "-Xmx1G", "-XX:+UseG1GC", "-XX:MaxGCPauseMillis=20", "-XX:InitiatingHeapOccupancyPercent=35"],
  ...["-Djava.net.preferIPv4Stack=true", "-Dorg.slf4j.simpleLogger.defaultLogLevel=error"],
];

export type KafkaCluster = Readonly<{
  bootstrap: string;
  /** When the nodes were started, by `performance.now()`, and their processes. */
  startedAt: number;
  pids: readonly number[];
  /** One command of KafkaDriver.java. */
  ask<Answer>(command: string, subject: string, ...numbers: number[]): Promise<Answer>;
  signal(broker: number, signal: NodeJS.Signals): void;
}>;

async function freePorts(count: number): Promise<number[]> {
  const servers = Array.from({ length: count }, () => createServer().listen(0, host));
  await Promise.all(servers.map((server) => once(server, "listening")));
  const ports = servers.map((server) => (server.address() as AddressInfo).port);
  await Promise.all(servers.map((server) => once(server.close(), "close")));
  return ports;
}

/** Only what a node cannot start without. Everything else is Kafka's default. */
function propertiesOf(node: number, addressOf: (node: number) => string, folder: string): string {
  const settings = {
    "node.id": node,
    "process.roles": node === controller ? "controller" : "broker",
    listeners: `${node === controller ? "CONTROLLER" : "PLAINTEXT"}://${addressOf(node)}`,
    "controller.listener.names": "CONTROLLER",
    "controller.quorum.voters": `${controller}@${addressOf(controller)}`,
    "log.dirs": join(folder, `${node}`),
    "metric.reporters": "",
    // The default of a minute would let deleted topics fill the disk, and slow a later trial as they go.
    "log.segment.delete.delay.ms": 0,
  };
  return Object.entries(settings)
    .map(([name, value]) => `${name}=${value}\n`)
    .join("");
}

/** Three brokers, a controller and the driver, on loopback, for as long as `work` takes. */
export async function withKafka<T>(values: Uint8Array, work: (cluster: KafkaCluster) => Promise<T>): Promise<T> {
  const classpath = await kafkaClasspath();
  const nodes = [controller, ...brokers];
  const ports = await freePorts(nodes.length);
  const addressOf = (node: number) => `${host}:${ports[node - 1]}`;
  const folder = scratchFolder();
  const running = new Map<number | "driver", Readonly<{ child: ChildProcess; closed: Promise<unknown> }>>();
  let log = "";

  function java(name: number | "driver", args: readonly (string | number)[]) {
    const child = spawn("java", [...javaOptions, "-cp", classpath, ...args.map(String)]);
    const note = (text: unknown) => {
      log = `${log}[${name}] ${text}`.slice(-logCharactersMax);
    };
    child.stderr.on("data", note);
    child.stdin.on("error", note);
    if (name !== "driver") child.stdout.on("data", note);
    running.set(name, { child, closed: once(child, "close").catch(note) });
    return child;
  }

  const killAll = () => {
    for (const { child } of running.values()) child.kill("SIGKILL");
  };
  // A stopped broker would not act on Ctrl-C, and the logs run to gigabytes.
  const abandon = () => {
    killAll();
    removeFolder(folder);
    process.exit(1);
  };
  process.on("exit", killAll).on("SIGINT", abandon).on("SIGTERM", abandon);
  try {
    const valuesFile = join(folder, "values");
    writeFileSync(valuesFile, values);
    const paceArgs = [pace.recordBytes, pace.pauseMs, pace.steadyAcks];
    const driver = java("driver", [driverSource, brokers.map(addressOf).join(), valuesFile, ...paceArgs]);
    const answers = createInterface({ input: driver.stdout })[Symbol.asyncIterator]();
    const ask: KafkaCluster["ask"] = async (...words) => {
      driver.stdin.write(`${words.join("\t")}\n`);
      const answer = await within(systemClock, answerMsMax, answers.next());
      if (answer === timedOut || answer.done) throw new Error(`Kafka gave no answer to ${words.join(" ")}:\n${log}`);
      return JSON.parse(answer.value);
    };
    const fileOf = (node: number) => join(folder, `${node}.properties`);
    for (const node of nodes) {
      writeFileSync(fileOf(node), propertiesOf(node, addressOf, folder));
      await ask("format", fileOf(node));
    }
    const startedAt = performance.now();
    const pids = nodes.map((node) => java(node, ["kafka.Kafka", fileOf(node)]).pid ?? 0);
    await ask("connect", "cluster");
    const signal: KafkaCluster["signal"] = (broker, signal) => void running.get(broker)?.child.kill(signal);
    return await work({ bootstrap: brokers.map(addressOf).join(), startedAt, pids, ask, signal });
  } finally {
    killAll();
    await Promise.all(Array.from(running.values(), ({ closed }) => closed));
    removeFolder(folder);
    process.off("exit", killAll).off("SIGINT", abandon).off("SIGTERM", abandon);
  }
}
