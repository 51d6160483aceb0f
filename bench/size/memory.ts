import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { memoryGib } from "../../cli/cost/usage.ts";
import { createTopic } from "../../engine/admin/topics.ts";
import { buildFunctions } from "../../infra/bundle/build.ts";
import { ensureBucket, ensureTable } from "../../local/endpoint.ts";
import { createDynamoClient, DynamoTable } from "../../shared/aws/dynamodb.ts";
import { createS3Client } from "../../shared/aws/s3.ts";
import { limits } from "../../shared/limits.ts";
import { putGrant } from "../../shared/store/table/grants.ts";
import { clientConfig, startEmulators } from "../../test/adapters/emulators.ts";
import { memoryContext } from "../../test/support/memory-context.ts";
import { removeFolder, scratchFolder } from "../../test/support/scratch.ts";
import type { Part } from "../part.ts";
import { printTable, type Row, verdict } from "../report.ts";
import type { Compacted } from "./compact.ts";
import { functionEnvironment, runAsFunction, settings } from "./lambda-node.ts";
import { largeRequests } from "./requests.ts";
import type { Served } from "./serve-event.ts";

const memoryMib = memoryGib.other * 1_024;
/** A warm function still holds garbage from earlier requests. */
const requestsEach = 5;
const userArn = "arn:aws:iam::111111111111:role/bench";

const script = (name: string) => fileURLToPath(new URL(name, import.meta.url));

/** Makes the table, the bucket and a grant, and gives a context that can make topics. */
async function prepare(endpoint: string) {
  const dynamo = createDynamoClient(clientConfig(endpoint));
  await ensureTable(dynamo, settings.tableName);
  await ensureBucket(createS3Client({ ...clientConfig(endpoint), forcePathStyle: true }), "bench");
  const ctx = { ...memoryContext().ctx, table: new DynamoTable(dynamo, settings.tableName) };
  await putGrant(ctx, { kind: "grant", principalArn: userArn, scopes: [{ action: "admin", resource: "*" }] }, "bench");
  return ctx;
}

async function serveLargest(folder: string, endpoint: string): Promise<void> {
  await buildFunctions(folder);
  const ctx = await prepare(endpoint);
  async function serve(method: string, fields: object): Promise<Served> {
    const requestContext = { http: { method }, authorizer: { iam: { userArn } } };
    const eventFile = join(folder, "event.json");
    writeFileSync(eventFile, JSON.stringify({ rawQueryString: "", headers: {}, requestContext, ...fields }));
    const args = [script("serve-event.ts"), join(folder, "api", "index.mjs"), eventFile, `${requestsEach}`];
    const served = await runAsFunction<Served>(args, memoryMib, functionEnvironment(endpoint));
    assert.equal(served.status, 200, served.start);
    return served;
  }

  const rows: Row[] = [];
  for (const [index, { about, type, body }] of largeRequests().entries()) {
    await createTopic(ctx, { name: `large-${index}`, config: { "max.message.bytes": limits.recordBytesMax } });
    const rawPath = `/v1/topics/large-${index}/partitions/0/records`;
    const sent = { body: Buffer.from(body).toString("base64"), isBase64Encoded: true };
    const produced = await serve("POST", { rawPath, headers: { "content-type": type }, ...sent });
    const fetched = await serve("GET", { rawPath, rawQueryString: `maxRecords=${limits.recordsPerRequestMax}` });
    rows.push({
      Request: about,
      Loaded: `${produced.loadedMib} MiB`,
      Produce: `${produced.peakMib} MiB`,
      Fetch: `${fetched.peakMib} MiB`,
      "Fetch's answer": `${(fetched.bodyBytes / 1e6).toFixed(1)} MB`,
      Target: verdict(`${memoryMib / 2} MiB`, Math.max(produced.peakMib, fetched.peakMib) <= memoryMib / 2),
    });
  }
  printTable(`Peak resident memory of the API's bundle, over ${requestsEach} requests`, rows);
}

export const memory: Part = {
  name: "memory",
  about: "peak memory for the largest requests and responses, on Lambda's Node",
  async run() {
    const [folder, emulators] = [scratchFolder(), await startEmulators()];
    try {
      await serveLargest(folder, emulators.url);
    } finally {
      await emulators.close();
      removeFolder(folder);
    }
  },
};

export const compaction: Part = {
  name: "compaction",
  about: "peak memory for sealing and compacting 1 GiB (needs 10 GB of disk)",
  async run() {
    const folder = scratchFolder();
    try {
      // The API function does this work too, for POST maintenance, and has less memory than the controller.
      const found = await runAsFunction<Compacted>([script("compact.ts"), folder], memoryMib);
      printTable("Sealing and compacting 1 GiB on three replicas, in one process", [
        {
          Records: found.written,
          Kept: found.kept,
          "Peak while producing": `${found.filledMib} MiB`,
          Peak: `${found.peakMib} MiB`,
          Target: verdict(`${memoryMib} MiB`, found.peakMib <= memoryMib),
        },
      ]);
    } finally {
      removeFolder(folder);
    }
  },
};
