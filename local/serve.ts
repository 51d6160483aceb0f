import { type ServerFlags, serverOptionsOf } from "./flags.ts";
import { StartupError } from "./startup-error.ts";

const parentPollMs = 200;

/** `kill -9` of npm cannot be passed on, and would leave the server holding its folder and its port. */
function whenNpmDies(stop: () => void): void {
  if (process.env.npm_lifecycle_event !== "start") return;
  const parent = process.ppid;
  setInterval(() => process.ppid === parent || stop(), parentPollMs).unref();
}

/** Runs the server as the whole process: prints the ready line, and exits on a signal or a `StartupError`. */
export async function serveUntilStopped(flags: ServerFlags): Promise<void> {
  try {
    const options = serverOptionsOf(flags);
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
    console.log(`cairnlog is ready at ${server.url} (brokers: ${flags.brokers}, ${access}, console at /console)`);
  } catch (error) {
    if (!(error instanceof StartupError)) throw error;
    console.error(`error: ${error.message.replace(/\s*\n\s*/g, " ")}`);
    process.exit(1);
  }
}
