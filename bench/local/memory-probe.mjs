// Loaded into the server with --import: reports what a full collection leaves, on standard error.
import { isMainThread } from "node:worker_threads";

function report() {
  // The second collection frees the buffers whose owners the first one found dead.
  globalThis.gc();
  globalThis.gc();
  const { heapUsed, external, rss } = process.memoryUsage();
  const handles = process.getActiveResourcesInfo().length;
  console.error(`memory ${JSON.stringify({ liveBytes: heapUsed + external, residentBytes: rss, handles })}`);
}

if (isMainThread) process.on("SIGUSR2", report);
