// Loaded into the server with --import: reports what a full collection leaves, on standard error.
import { getHeapCodeStatistics } from "node:v8";
import { isMainThread } from "node:worker_threads";

function report() {
  // The second collection frees the buffers whose owners the first one found dead.
  globalThis.gc();
  globalThis.gc();
  const { heapUsed, external, rss } = process.memoryUsage();
  const { code_and_metadata_size: codeBytes } = getHeapCodeStatistics();
  const handles = process.getActiveResourcesInfo().length;
  console.error(`memory ${JSON.stringify({ liveBytes: heapUsed + external, codeBytes, residentBytes: rss, handles })}`);
}

if (isMainThread) process.on("SIGUSR2", report);
