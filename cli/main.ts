import { run } from "./program.ts";

/** Under npm or npx one Ctrl-C arrives twice: from the terminal, and passed on. */
const echoMs = 500;

/** The first signal asks the command to finish up. A later one ends the process. */
function catchInterrupt(): AbortSignal {
  const controller = new AbortController();
  let firstAt: number | undefined;
  const interrupt = () => {
    firstAt ??= Date.now();
    if (Date.now() - firstAt > echoMs) process.exit(130);
    controller.abort();
  };
  process.on("SIGINT", interrupt).on("SIGTERM", interrupt);
  return controller.signal;
}

// It is about later releases of the SDK, and the package brings its own.
process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= "true";

process.exitCode = await run(process.argv.slice(2), {
  get stdin() {
    return process.stdin;
  },
  stdout: process.stdout,
  stderr: process.stderr,
  env: process.env,
  catchInterrupt,
});
