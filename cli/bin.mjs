#!/usr/bin/env node
// The package has only the build. A clone runs its sources, so that it needs no build and never runs a stale one.
import { existsSync } from "node:fs";

if (existsSync(new URL("main.ts", import.meta.url))) {
  await import("../scripts/install-missing.mjs");
  (await import("tsx/esm/api")).register();
  await import("./main.ts");
} else {
  await import("../dist/cli/main.js");
}
