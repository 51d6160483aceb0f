// Hands an event to a function's bundle, as Lambda's runtime does. Arguments: bundle, event file, times.
import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { peakMib } from "./peak.ts";

export type Served = Readonly<{ status: number; bodyBytes: number; start: string; loadedMib: number; peakMib: number }>;

const [bundle = "", eventFile = "", times] = process.argv.slice(2);
const { handler } = await import(pathToFileURL(bundle).href);
const loadedMib = peakMib();
let served: Served | undefined;
for (let call = 0; call < Number(times) && (served?.status ?? 200) === 200; call++) {
  const result = await handler(JSON.parse(readFileSync(eventFile, "utf8")), { awsRequestId: "bench" });
  const bodyBytes = Buffer.from(JSON.stringify(result)).length;
  const start = Buffer.from(result.body.slice(0, 400), "base64").toString();
  served = { status: result.statusCode, bodyBytes, start, loadedMib, peakMib: peakMib() };
}
console.log(JSON.stringify(served));
