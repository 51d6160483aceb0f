// `cairnlog/testing`: the local server, inside a test's own process.
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { callback, check, checkOptions, either, flag, list, object, oneOf, text, wholeFrom } from "../client/checks.ts";
import { CairnlogClient, CairnlogError, type NewTopic } from "../client/index.ts";
import { Shutdown } from "../server/shutdown.ts";
import type { ConsumerOptions } from "./consumer-options.ts";
import { startServer } from "./server.ts";

export { decodePushEvent, type PushEvent, type PushRecord } from "../client/index.ts";
export type { ConsumerOptions, Handler, HandlerContext } from "./consumer-options.ts";
export { buildPushEvent, type PushEventOptions } from "./push-event.ts";

export type TestLogOptions = Readonly<{
  /** Created before the start resolves. */
  topics?: Readonly<Record<string, Omit<NewTopic, "name">>>;
  consumers?: readonly ConsumerOptions[];
  /** Default 3. */
  brokers?: number;
  /** With one, every caller needs a key, and `client` has this one. */
  adminKey?: string;
  /** Whether a Kafka client creates a topic by using it. Default true. */
  autoCreateTopics?: boolean;
  /** Of the server's log, on standard error. Default `error`. */
  logLevel?: "info" | "warn" | "error" | "silent";
}>;

export type TestLog = Readonly<{
  url: string;
  /** For a Kafka client: `HOST:PORT` for each broker, with commas between. */
  bootstrapServers: string;
  client: CairnlogClient;
  /** Makes every call to that broker's store fail. The log finds out by itself, as it would in production. */
  failBroker(id: number): Promise<void>;
  restoreBroker(id: number): Promise<void>;
  /** Frees the ports and deletes the records. It may be called again. */
  stop(): Promise<void>;
  [Symbol.asyncDispose](): Promise<void>;
}>;

const rules = {
  topics: object,
  consumers: list,
  brokers: wholeFrom(1),
  adminKey: text,
  autoCreateTopics: flag,
  logLevel: oneOf("info", "warn", "error", "silent"),
};

const consumerRules = {
  handler: either(callback, text),
  topics: list,
  group: text,
  batchSize: wholeFrom(1),
  startingPosition: text,
  retryAttempts: wholeFrom(0),
  deadLetterTopic: text,
  headerBytes: text,
  outputTopics: list,
  isolation: text,
};

const faultMsMax = 10_000;

/** A cluster on free loopback ports, with its data in a temporary folder. */
export async function startCairnlog(options: TestLogOptions = {}): Promise<TestLog> {
  const { topics = {}, logLevel = "error", ...settings } = checkOptions("startCairnlog()", options, rules);
  const consumers = settings.consumers?.map((it) =>
    checkOptions("A consumer", it, consumerRules, ["handler", "topics"]),
  );
  const shutdown = new Shutdown();
  const stop = () => shutdown.run();
  try {
    const data = await mkdtemp(join(tmpdir(), "cairnlog-"));
    // A write that was under way at the stop may still add a file.
    shutdown.add(() => rm(data, { recursive: true, force: true, maxRetries: 5 }));
    const server = await startServer({ ...settings, consumers, logLevel, data, port: 0, embedded: true });
    shutdown.add(server.close);
    const { url, bootstrapServers = "" } = server;
    const client = new CairnlogClient({ url, key: settings.adminKey });
    for (const [name, layout] of Object.entries(topics)) {
      await client.admin.createTopic({ ...check(`topics.${name}`, layout, object), name });
    }
    const faultSetter = (mode: "down" | "none") => async (id: number) => {
      const response = await fetch(`${url}/dev/brokers/${check("id", id, wholeFrom(0))}/fault`, {
        method: "PUT",
        headers: settings.adminKey ? { authorization: `Bearer ${settings.adminKey}` } : {},
        body: JSON.stringify({ mode }),
        signal: AbortSignal.timeout(faultMsMax),
      });
      const { code, detail } = (await response.json()) as Pick<CairnlogError, "code"> & { detail: string };
      if (!response.ok) throw new CairnlogError(code, detail);
    };
    const [failBroker, restoreBroker] = [faultSetter("down"), faultSetter("none")];
    return { url, bootstrapServers, client, failBroker, restoreBroker, stop, [Symbol.asyncDispose]: stop };
  } catch (error) {
    await stop();
    throw error;
  }
}
