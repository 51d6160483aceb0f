// Loaded into the server with --import: reports what a full collection leaves, on standard error.
import { getHeapCodeStatistics } from "node:v8";
import { isMainThread } from "node:worker_threads";

function report() {
  // The second collection frees the buffers whose owners the first one found dead.
  globalThis.gc();
  globalThis.gc();
  const { heapUsed, heapTotal, external, rss } = process.memoryUsage();
  const code = getHeapCodeStatistics();
  const sample = {
    liveBytes: heapUsed + external,
    codeBytes: code.code_and_metadata_size + code.bytecode_and_metadata_size,
    reservedBytes: heapTotal,
    residentBytes: rss,
    handles: process.getActiveResourcesInfo().length,
  };
  console.error(`memory ${JSON.stringify(sample)}`);
}

if (isMainThread) process.on("SIGUSR2", report);
