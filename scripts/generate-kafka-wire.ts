// npm run generate:kafka-wire
// Writes the generated files of shared/kafka/wire/ from the message definitions in Kafka's jar. Needs Maven and a JDK.
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { fileURLToPath } from "node:url";
import { kafkaClasspath, kafkaVersion } from "../test/kafka/classpath.ts";

/** The versions that the gateway speaks. Raising one promises clients the behaviour that Kafka attaches to it. */
const apiVersions = {
  Produce: "3-8",
  Fetch: "4-11",
  ListOffsets: "1-7",
  Metadata: "0-12",
  OffsetCommit: "2-7",
  OffsetFetch: "1-7",
  FindCoordinator: "0-2",
  JoinGroup: "0-5",
  Heartbeat: "0-3",
  LeaveGroup: "0-3",
  SyncGroup: "0-3",
  DescribeGroups: "0-4",
  ListGroups: "0-5",
  SaslHandshake: "0-1",
  ApiVersions: "0-3",
  CreateTopics: "2-5",
  DeleteTopics: "1-3",
  DeleteRecords: "0-1",
  InitProducerId: "0-4",
  OffsetForLeaderEpoch: "2-3",
  AddPartitionsToTxn: "0-2",
  AddOffsetsToTxn: "0-2",
  EndTxn: "0-2",
  TxnOffsetCommit: "0-3",
  DescribeAcls: "1-3",
  DescribeConfigs: "1-2",
  AlterConfigs: "0-1",
  DescribeLogDirs: "1",
  SaslAuthenticate: "0-1",
  CreatePartitions: "0-1",
  DeleteGroups: "0-1",
  ElectLeaders: "0-2",
  IncrementalAlterConfigs: "0",
  AlterPartitionReassignments: "0",
  ListPartitionReassignments: "0",
  OffsetDelete: "0",
  DescribeCluster: "0-1",
  DescribeProducers: "0",
  DescribeTransactions: "0",
  ListTransactions: "0-1",
};
const consumerVersions = { ConsumerProtocolSubscription: "0-3", ConsumerProtocolAssignment: "0-3" };

type FieldDefinition = {
  name: string;
  type: string;
  versions: string;
  nullableVersions?: string;
  default?: string | number | boolean;
  tag?: number;
  fields?: FieldDefinition[];
};
type Definition = {
  apiKey?: number;
  validVersions: string;
  flexibleVersions: string;
  fields: FieldDefinition[];
  commonStructs?: { name: string; fields: FieldDefinition[] }[];
};
type Range = Readonly<{ min: number; max: number }>;

/** Kafka writes `3`, `3-8`, `3+` or `none`. */
function parseRange(text = "none"): Range {
  if (text === "none") return { min: Infinity, max: -Infinity };
  const [min = 0, max = text.endsWith("+") ? Infinity : min] = text.split("-").map((part) => Number.parseInt(part, 10));
  return { min, max };
}

const overlap = (a: Range, b: Range): Range => ({ min: Math.max(a.min, b.min), max: Math.min(a.max, b.max) });
const isEmpty = ({ min, max }: Range) => min > max;

/** The default as source text, or nothing where it is the type's zero value. */
function defaultOf(field: FieldDefinition): string | undefined {
  const text = String(field.default ?? "");
  if (["", "false", "0"].includes(text)) return undefined;
  if (text === "null" || text === "true") return text;
  if (!Number.isSafeInteger(Number(text))) throw new Error(`${field.name} has a default that the codec cannot hold`);
  return String(Number(text));
}

/** The fields that exist in `range`, each saying only how it differs from that range. */
function structSource(definition: Definition, fields: FieldDefinition[], range: Range, indent: string): string {
  const lines = fields.flatMap((field) => {
    const present = overlap(range, parseRange(field.versions));
    if (isEmpty(present)) return [];
    const nullable = overlap(present, parseRange(field.nullableVersions));
    if (!isEmpty(nullable) && nullable.max < present.max) throw new Error(`${field.name} stops being nullable`);
    const element = field.type.replace("[]", "");
    const members = field.fields ?? definition.commonStructs?.find(({ name }) => name === element)?.fields;
    const type = members ? structSource(definition, members, present, `${indent}  `) : `"${element}"`;
    const properties = Object.entries({
      since: present.min > range.min ? present.min : undefined,
      until: present.max < range.max ? present.max : undefined,
      nullableSince: isEmpty(nullable) ? undefined : nullable.min,
      tag: field.tag,
      default: defaultOf(field),
      type: field.type.startsWith("[]") ? `[${type}]` : type,
    }).flatMap(([key, value]) => (value === undefined ? [] : `${key}: ${value}`));
    const name = field.name.replace(/^./, (first) => first.toLowerCase());
    return `${indent}  ${name}: { ${properties.join(", ")} },\n`;
  });
  return lines.length > 0 ? `{\n${lines.join("")}${indent}}` : "{}";
}

/** `parts` maps each property to the Kafka message that fills it. */
function schemaSource(name: string, versions: string, parts: Record<string, string>): string {
  const range = parseRange(versions);
  const facts = new Set([`name: "${name}"`, `minVersion: ${range.min}`, `maxVersion: ${range.max}`]);
  const structs = Object.entries(parts).map(([property, message]) => {
    const text = readFileSync(join(unpacked, "common/message", `${message}.json`), "utf8");
    const definition: Definition = JSON.parse(text.replace(/^\s*\/\/.*$/gm, ""));
    const valid = parseRange(definition.validVersions);
    if (range.min < valid.min || range.max > valid.max) throw new Error(`Kafka has no ${message} ${versions}`);
    const flexible = overlap(range, parseRange(definition.flexibleVersions));
    if (definition.apiKey !== undefined) facts.add(`key: ${definition.apiKey}`);
    if (!isEmpty(flexible)) facts.add(`flexibleSince: ${flexible.min}`);
    return `  ${property}: ${structSource(definition, definition.fields, range, "  ")},\n`;
  });
  return `export const ${name} = {\n  ${[...facts].join(", ")},\n${structs.join("")}} as const;\n`;
}

function write(file: string, source: string): void {
  const heading = [
    `// Generated by scripts/generate-kafka-wire.ts from Apache Kafka ${kafkaVersion}. Do not edit.`,
    "// Derived from work of the Apache Software Foundation, under Apache-2.0: see scripts/licences/kafka.txt.",
    "// biome-ignore-all format: one line for each field",
  ];
  writeFileSync(new URL(`../shared/kafka/wire/${file}`, import.meta.url), `${heading.join("\n")}\n\n${source}`);
}

const classpath = await kafkaClasspath();
const jar = classpath.split(delimiter).find((path) => path.endsWith(`kafka-clients-${kafkaVersion}.jar`));
if (!jar) throw new Error("Maven did not fetch kafka-clients");
const unpacked = mkdtempSync(join(tmpdir(), "kafka-definitions-"));
try {
  execFileSync("jar", ["xf", jar, "common/message", "NOTICE"], { cwd: unpacked });
  const apis = Object.entries(apiVersions).map(([name, versions]) =>
    schemaSource(name, versions, { request: `${name}Request`, response: `${name}Response` }),
  );
  write("apis.ts", apis.join("\n"));
  const consumer = Object.entries(consumerVersions).map(([name, versions]) =>
    schemaSource(name, versions, { fields: name }),
  );
  write("consumer-schemas.ts", consumer.join("\n"));

  const peer = fileURLToPath(new URL("../test/kafka/WirePeer.java", import.meta.url));
  const errors = execFileSync("java", ["-cp", classpath, peer, "errors"], { encoding: "utf8" });
  write("error-codes.ts", `export const errorCodes = {\n${errors.replace(/(\w+) (\S+)/g, "  $1: $2,")}} as const;\n`);
  writeFileSync(new URL("licences/kafka.txt", import.meta.url), readFileSync(join(unpacked, "NOTICE")));
} finally {
  rmSync(unpacked, { recursive: true });
}
