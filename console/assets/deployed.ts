import type { LoadConsole } from "../assets.ts";

/** Without fault buttons. In a bundle, `prebuiltConsole` replaces this file. */
export const loadConsole: LoadConsole = async () => (await import("../build/bundle.ts")).bundleConsole("deployed");
