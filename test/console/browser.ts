import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { type Browser, chromium } from "playwright-core";

const programNames = ["chromium", "chromium-browser", "google-chrome"];

function findChromium(): string {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const candidates = programNames.flatMap((name) => folders.map((folder) => join(folder, name)));
  const found = process.env.CHROMIUM_PATH || candidates.find((path) => existsSync(path));
  if (!found) throw new Error("No Chromium on PATH. Install it (apt-get install chromium), or set CHROMIUM_PATH.");
  return found;
}

let launched: Promise<Browser> | undefined;

export function sharedBrowser(): Promise<Browser> {
  launched ??= chromium.launch({ executablePath: findChromium(), args: ["--disable-gpu", "--disable-quic"] });
  return launched;
}

export async function closeBrowser(): Promise<void> {
  await (await launched)?.close();
}
