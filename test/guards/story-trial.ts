// Runs the stories that depend on any of the given guards.
import { parentPort, workerData } from "node:worker_threads";
import { stories } from "./collector.ts";

export type Told = Readonly<{ title: string; guards: readonly string[]; failure?: { name: string; message: string } }>;

const wanted: readonly string[] = workerData;
const told: Told[] = [];
for (const { title, guards, tell } of stories.filter(({ guards }) => guards.some((guard) => wanted.includes(guard)))) {
  const failure = await tell().then(
    () => undefined,
    ({ name, message }: Error) => ({ name, message }),
  );
  told.push({ title, guards, failure });
}
parentPort?.postMessage(told);
