import { fileURLToPath } from "node:url";

/**
 * Holds a folder for each role's bundle. The path is the same from this file and from the package's `dist/cdk.cjs`.
 * An app that runs from the sources first calls `buildFunctions` with it.
 */
export const functionsDirectory = fileURLToPath(new URL("../dist/functions", import.meta.url));
