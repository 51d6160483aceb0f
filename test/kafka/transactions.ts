import assert from "node:assert/strict";
import { fileURLToPath } from "node:url";
import { startChildServer } from "../support/server.ts";
import { runJava } from "./java.ts";
import { createLog } from "./server.ts";

const peer = fileURLToPath(new URL("TransactionPeer.java", import.meta.url));

/** Each transaction overlaps the next, so that an abort's last stable offset is the other producer's first. */
const steps = "a:begin a:write b:begin b:write a:abort a:begin a:write b:commit b:begin b:write b:abort a:commit";

const expectedLog = ["a", "b", "a ABORT", "a", "b COMMIT", "b", "b ABORT", "a COMMIT"];
const expectedIndex = [
  "a firstOffset: 0 lastOffset: 2 lastStableOffset: 1",
  "b firstOffset: 5 lastOffset: 6 lastStableOffset: 3",
];

async function sealedReplicas(scratch: string): Promise<string[][]> {
  const server = await startChildServer();
  try {
    const log = await createLog(server, "transactions", {});
    const { bootstrapServers } = await (await fetch(`${server.url}/v1/kafka`)).json();
    await runJava(peer, [bootstrapServers, "transactions", ...steps.split(" ")]);
    await log.maintain();
    return (await log.replicas({}, scratch)).map(({ files }) => files);
  } finally {
    await server.close();
  }
}

export async function checkTransactionFiles(scratch: string) {
  const replicas = await sealedReplicas(scratch);
  for (const [log, ...others] of replicas) {
    assert.deepEqual(others, []);
    const files = [log, log.replace(/log$/, "txnindex")].join();
    const { stdout, stderr } = await runJava("kafka.tools.DumpLogSegments", ["--print-data-log", "--files", files]);
    assert.equal(stderr, "");

    // Each batch has one record, on the line after it.
    const pattern =
      /^baseOffset: .* producerId: (\d+) .* isTransactional: true isControl: (\w+) .* isvalid: true\r?\n(.*)/gm;
    const names = new Map<string, string>();
    const batches = [...stdout.matchAll(pattern)].map(([, producerId, isControl, record]) => {
      if (isControl === "true") return `${names.get(producerId)} ${/endTxnMarker: (\w+)/.exec(record)?.[1]}`;
      names.set(producerId, /payload: (\w+)/.exec(record)?.[1]);
      return names.get(producerId);
    });
    assert.deepEqual(batches, expectedLog);
    const entries = [...stdout.matchAll(/^version: 0 producerId: (\d+) (.*)/gm)];
    assert.deepEqual(
      entries.map(([, producerId, offsets]) => `${names.get(producerId)} ${offsets}`),
      expectedIndex,
    );
  }
  return `${expectedLog.length} batches and ${expectedIndex.length} aborts on each of ${replicas.length} replicas`;
}
