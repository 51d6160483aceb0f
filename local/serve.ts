import { readFileSync } from "node:fs";
import { leaveRoomForBuffers } from "../server/heap.ts";
import { StartupError } from "../server/startup-error.ts";
import { type ServerFlags, serverOptionsOf } from "./flags.ts";

const parentPollMs = 200;

/** npm runs a script through a shell, and Debian's shell stays as a process between npm and the server. */
function npmProcessId(): number {
  try {
    const stat = readFileSync(`/proc/${process.ppid}/stat`, "utf8");
    return Number(/^\d+ \(sh\) \S (\d+)/.exec(stat)?.[1] ?? process.ppid);
  } catch {
    return process.ppid;
  }
}

/** A signal that ends npm may never reach the server, which would go on holding its folder and its port. */
function whenNpmDies(stop: () => void): void {
  if (process.env.npm_lifecycle_event !== "start") return;
  const npm = npmProcessId();
  setInterval(() => npmProcessId() === npm || stop(), parentPollMs).unref();
}

/** Runs the server as the whole process: prints the ready line, and exits on a signal or a `StartupError`. */
export async function serveUntilStopped(flags: ServerFlags): Promise<void> {
  try {
    const options = serverOptionsOf(flags);
    leaveRoomForBuffers();
    // Loaded late, so that help and mistakes in flags are answered at once.
    const { startServer } = await import("./server.ts");
    const server = await startServer(options);
    const stop = () => void server.close().then(() => process.exit(0));
    // Ctrl-C arrives twice under npm: from the terminal, and passed on.
    process.on("SIGINT", stop).on("SIGTERM", stop);
    whenNpmDies(stop);
    // Whoever waited for the ready line may have stopped reading.
    for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {});
    const access = options.adminKey ? "keys required" : "no key needed";
    const kafka = server.bootstrapServers ? ` and for Kafka clients at ${server.bootstrapServers}` : "";
    console.log(
      `cairnlog is ready at ${server.url}${kafka} (brokers: ${flags.brokers}, ${access}, console at /console)`,
    );
  } catch (error) {
    if (!(error instanceof StartupError)) throw error;
    console.error(`error: ${error.message.replace(/\s*\n\s*/g, " ")}`);
    process.exit(1);
  }
}
