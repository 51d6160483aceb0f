// The client's types are written by hand, so that the package needs no zod. Here tsc compares them with the API's schemas.
import { spawnSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, onTestFinished, test } from "vitest";
import * as z from "zod";
import { problemSchema } from "../../functions/api/http/problem.ts";
import { apiRoutes } from "../../functions/api/routes/index.ts";
import { removeFolder, scratchFolder } from "../support/scratch.ts";

const root = fileURLToPath(new URL("../..", import.meta.url));

const gives = (method: string) => `Awaited<ReturnType<Admin["${method}"]>>`;
const takes = (method: string, index: number) => `Parameters<Admin["${method}"]>[${index}]`;
const page = (field: string, method: string) => `{ ${field}: ${gives(method)}; nextCursor?: string }`;

/** For each route, the client's type of its answer, body and query. `null` marks one that the client does not use. */
const clientTypes = {
  createTopic: { response: gives("createTopic"), body: takes("createTopic", 0) },
  listTopics: { response: page("topics", "listTopics") },
  getTopic: { response: gives("describeTopic") },
  alterTopic: { response: gives("alterTopic"), body: takes("alterTopic", 1) },
  deleteTopic: {},
  // The client also reads the answer to `acks=0` into this type, and does not pass the epoch on.
  produceToPartition: { response: "Appended & { baseOffset: number; leaderEpoch: number }" },
  produceToTopic: { response: "{ results: ProduceResult[] }" },
  produceRaw: null,
  fetchRecords: {
    response: "Fetched",
    query: 'Omit<FetchOptions, keyof RetryOptions> & { encoding?: "json" | "utf8" | "base64" }',
  },
  searchByKey: { response: "SearchPage" },
  getPartition: { response: gives("describePartition") },
  listEvents: { response: page("events", "listEvents") },
  findOffset: { response: `{ offset: ${gives("offsetForTime")} }` },
  listSegments: { response: page("segments", "listSegments") },
  deleteRecords: { response: gives("deleteRecords") },
  electLeader: { response: gives("elect"), body: takes("elect", 2) },
  reassignPartition: { response: gives("reassign"), body: `{ replicas: ${takes("reassign", 2)} }` },
  maintainPartition: { response: gives("maintain"), body: "{}" },
  listGroups: { response: page("groups", "listGroups") },
  getGroup: { response: gives("describeGroup") },
  alterGroup: { response: gives("setGroupPaused"), body: `{ paused: ${takes("setGroupPaused", 1)} }` },
  deleteGroup: {},
  resetGroup: { response: `{ offsets: ${gives("resetGroup")} }`, body: takes("resetGroup", 1) },
  joinGroup: { response: "{ memberId: string }", body: 'Omit<JoinOptions, "group">' },
  pollGroup: { response: "Polled", body: "PollRequest" },
  leaveGroup: {},
  commitOffsets: {
    response: `{ offsets: ${gives("setGroupOffsets")} }`,
    body: `{ memberId?: string; offsets: ${takes("setGroupOffsets", 1)} }`,
  },
  transact: { response: "Transacted" },
  listTransactions: { response: page("transactions", "listTransactions") },
  abortTransaction: { response: gives("abortTransaction") },
  listBrokers: { response: page("brokers", "listBrokers") },
  setBrokerState: { response: gives("setBrokerState"), body: `{ state: ${takes("setBrokerState", 1)} }` },
  listPartitions: {
    response: page("partitions", "listPartitions"),
    query: `NonNullable<${takes("listPartitions", 0)}> & { limit?: number; cursor?: string }`,
  },
  describeCaller: { response: gives("describeCaller") },
  createKey: { response: gives("createKey"), body: takes("createKey", 0) },
  listKeys: { response: page("keys", "listKeys") },
  deleteKey: {},
  produceToTopics: { response: "{ topics: { topic: string; results: ProduceResult[] }[] }" },
  describeFormat: { response: gives("describeFormat") },
  upgradeFormat: { response: gives("upgradeFormat") },
};

/** Fields that a schema leaves open. A topic's settings have one type, which the server and the client both import. */
const narrowed = {
  input: { config: "ConfigChanges" },
  // The client asks for `utf8`, in which a value is text.
  output: { config: "TopicConfig", value: "string | null" },
};

const preamble = `
import type { Admin, Appended, ConfigChanges, Fetched, FetchOptions, Problem, RetryOptions, TopicConfig, Transacted } from "@/index.ts";
import type { JoinOptions, Polled, PollRequest } from "@/membership.ts";
import type { ProduceResult } from "@/produce.ts";
import type { SearchPage } from "@/search.ts";
// Marks each field, so that an optional one that only one side has is a difference too.
type Shape<T> = T extends Date ? string : T extends readonly (infer Item)[] ? Shape<Item>[] : T extends object
  ? { [K in keyof T & string]: {} extends Pick<T, K> ? { optional: Shape<Exclude<T[K], undefined>> } : { required: Shape<T[K]> } }
  : T;
`.replaceAll("@/", join(root, "client/").replaceAll("\\", "/"));

function typeOf(schema: z.ZodType, io: "input" | "output"): string {
  const document = z.toJSONSchema(schema, { io });
  function write(node): string {
    if (node.$ref) return write(document.$defs[node.$ref.split("/").at(-1)]);
    if (node.anyOf) return `(${node.anyOf.map(write).join(" | ")})`;
    if (Array.isArray(node.type)) return write({ anyOf: node.type.map((type) => ({ ...node, type })) });
    if (node.enum || "const" in node) {
      return `(${(node.enum ?? [node.const]).map((value) => JSON.stringify(value)).join(" | ")})`;
    }
    if (node.type === "array") return `${write(node.items)}[]`;
    if (node.type !== "object") return node.type === "integer" ? "number" : (node.type ?? "unknown");
    const fields = Object.entries(node.properties ?? {}).map(
      ([name, field]) => `"${name}"${node.required?.includes(name) ? "" : "?"}: ${narrowed[io][name] ?? write(field)}`,
    );
    return `{ ${fields.join("; ")} }`;
  }
  return write(document);
}

/** What tsc says of assigning each pair of types to one another, each complaint under its pair's name. */
function differences(pairs: { name: string; server: string; client: string }[]): string {
  const folder = scratchFolder();
  onTestFinished(() => removeFolder(folder));
  for (const { name, server, client } of pairs) {
    const sides = `declare let server: Shape<${server}>;\ndeclare let client: Shape<${client}>;`;
    writeFileSync(join(folder, `${name}.mts`), `${preamble}${sides}\nclient = server;\nserver = client;\n`);
  }
  const compilerOptions = { typeRoots: [join(root, "node_modules/@types")] };
  const config = { extends: join(root, "tsconfig.json"), compilerOptions, include: ["*.mts"] };
  writeFileSync(join(folder, "tsconfig.json"), JSON.stringify(config));
  const tsc = spawnSync(process.execPath, [join(root, "node_modules/typescript/bin/tsc")], { cwd: folder });
  return `${tsc.stdout}${tsc.stderr}`;
}

test("every route is accounted for", () => {
  expect(Object.keys(clientTypes).sort()).toEqual(apiRoutes.map(({ operationId }) => operationId).sort());
});

test("the client's types and the API's schemas agree, both ways", () => {
  const pairs = apiRoutes.flatMap((route) => {
    const types = clientTypes[route.operationId];
    const parts = ["response", "body", ...(types?.query ? ["query"] : [])].filter((part) => types && route[part]);
    return parts.map((part) => ({
      name: `${route.operationId}-${part}`,
      server: typeOf(route[part], part === "response" ? "output" : "input"),
      client: types[part] ?? "never",
    }));
  });
  expect(differences([...pairs, { name: "problem", server: typeOf(problemSchema, "output"), client: "Problem" }])).toBe(
    "",
  );
});

test("a field or a value that only one side has is a difference", () => {
  const server = typeOf(z.object({ list: z.array(z.object({ kind: z.enum(["a", "b"]).optional() })) }), "output");
  const items = {
    same: '{ kind?: "a" | "b" }',
    absent: "{}",
    extra: '{ kind?: "a" | "b"; more?: 1 }',
    narrower: '{ kind?: "a" }',
    required: '{ kind: "a" | "b" }',
  };
  const said = differences(
    Object.entries(items).map(([name, item]) => ({ name, server, client: `{ list: ${item}[] }` })),
  );
  expect(Object.keys(items).filter((name) => !said.includes(`${name}.mts`))).toEqual(["same"]);
});
