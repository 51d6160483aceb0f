import { Command } from "commander";
import { expect, test } from "vitest";
import { addServerFlags, serverOptionsOf } from "../../local/flags.ts";

function parse(line, env = {}) {
  const command = addServerFlags(new Command())
    .exitOverride()
    .configureOutput({ writeErr: () => {} });
  return serverOptionsOf(command.parse(line.split(" ").filter(Boolean), { from: "user" }).opts(), env);
}

test("the defaults", () => {
  expect(parse("")).toEqual({
    ...{ port: 8080, host: "127.0.0.1", data: ".cairnlog", brokers: 3, logLevel: "warn" },
    ...{ kafka: true, autoCreateTopics: true, consumers: [] },
  });
});

test("every flag reaches the server", () => {
  const line = `--port=0 --host ::1 --data d --brokers 5 --endpoint http://127.0.0.1:1 --table t --bucket b --log-level info
    --cors-origins HTTP://localhost:3000/,* --consumer h.mjs --topics a,b --topics c --group g --batch-size 7
    --starting-position latest --retry-attempts 0 --dead-letter-topic dead --header-bytes signed
    --kafka-port 0 --advertised-host k --default-partitions 4 --no-auto-create-topics --tls-cert c --tls-key p --commit-window-ms 9`;
  expect(parse(line.replaceAll("\n", ""), { CAIRNLOG_ADMIN_KEY: "secret\r\n" })).toEqual({
    ...{ port: 0, host: "::1", data: "d", brokers: 5, endpoint: "http://127.0.0.1:1", table: "t", bucket: "b" },
    ...{ logLevel: "info", corsOrigins: ["http://localhost:3000", "*"], adminKey: "secret" },
    ...{ kafka: true, kafkaPort: 0, advertisedHost: "k", defaultPartitions: 4, autoCreateTopics: false },
    ...{ tlsCert: "c", tlsKey: "p", commitWindowMs: 9 },
    consumers: [
      {
        ...{ handler: "h.mjs", topics: ["a", "b", "c"], group: "g", batchSize: 7 },
        ...{ startingPosition: "latest", retryAttempts: 0, deadLetterTopic: "dead", headerBytes: "signed" },
      },
    ],
  });
});

test("each consumer has the flags that follow it, and the first also those before", () => {
  const line = "--group g --consumer a --topics x --batch-size 1 --consumer b --topics y --consumer c --topics x,z";
  expect(parse(line).consumers).toEqual([
    { handler: "a", topics: ["x"], group: "g", batchSize: 1 },
    { handler: "b", topics: ["y"] },
    { handler: "c", topics: ["x", "z"] },
  ]);
});

test("a blank admin key is no key", () => {
  expect(parse("", { CAIRNLOG_ADMIN_KEY: " " }).adminKey).toBeUndefined();
});

test.each([
  ["--port 65536", /--port.*0 to 65535/],
  ["--port 80x", /--port.*whole number/],
  ["--port", /--port.*missing/],
  ["--brokers 0", /--brokers.*1 to 100/],
  ["--brokers 2.5", /--brokers.*whole number/],
  ["--data --brokers", /--data.*needs a value/],
  ["--host=", /--host.*needs a value/],
  ["--endpoint 127.0.0.1:4566", /--endpoint.*must be a URL/],
  ["--prot 1", /unknown option '--prot'/],
  ["8080", /too many arguments/],
  ["--advertised-host k:9092", /--advertised-host.*without a port/],
  ["--no-kafka --kafka-port 1", /--kafka-port needs the Kafka ports/],
  ["--bucket b", "--bucket needs --endpoint"],
  ["--batch-size 5", "--batch-size needs --consumer"],
  ["--header-bytes signed", "--header-bytes needs --consumer"],
  ["--header-bytes int8", /--header-bytes.*unsigned, signed/],
  ["--consumer h.mjs", "--consumer needs --topics"],
  ["--consumer a --topics x --consumer b", "none follows b"],
])("refuses %s", (line, reason) => {
  expect(() => parse(line)).toThrow(reason);
});
