import type { LoadConsole } from "../assets.ts";

/** With fault buttons. From a clone it is built on first use; in a bundle, `prebuiltConsole` replaces this file. */
export const loadLocalConsole: LoadConsole = async () => (await import("../build/bundle.ts")).bundleConsole("local");
