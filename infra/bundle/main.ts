import { buildFunctions } from "./build.ts";

await buildFunctions(process.argv[2] ?? "dist/functions");
