import type { LmdbQueue, StoredMessage } from "../queue/lmdb-queue.ts";
import { type JobPorts, Jobs } from "./jobs.ts";

/** They become one append, and one commit removes them all. */
const batchMessagesMax = 100;
/** Longer than any fault that a developer is likely to inject by hand. */
const deadLetterAfterMs = 15 * 60_000;

/** Delivers each group's messages in order, until the returned function is called. */
export function startQueueWorker(
  ports: JobPorts,
  queue: LmdbQueue,
  deliver: (messages: readonly StoredMessage[]) => Promise<ReadonlyMap<StoredMessage, Error>>,
): () => void {
  const failingSince = new Map<number, number>();

  /** True if it has failed for so long that it has been moved aside. */
  async function deadLetterIfHopeless(message: StoredMessage, error: Error): Promise<boolean> {
    const since = failingSince.get(message.sequence) ?? ports.clock.now();
    failingSince.set(message.sequence, since);
    if (ports.clock.now() - since < deadLetterAfterMs) return false;
    await queue.deadLetter(message);
    ports.telemetry.log("error", "Dead-lettered a queued request", { group: message.group, reason: String(error) });
    return true;
  }

  async function run(group: string): Promise<void> {
    const batch = queue.oldest(group, batchMessagesMax);
    const failed = await deliver(batch);
    const done = batch.filter((message) => !failed.has(message));
    // The later ones failed only for coming after this one.
    const [first, error] = [...failed][0] ?? [];
    if (first && error && (await deadLetterIfHopeless(first, error))) done.push(first);
    if (done.length > 0) await queue.remove(done);
    for (const { sequence } of done) failingSince.delete(sequence);
    if (first && !done.includes(first)) throw error;
    if (first || batch.length === batchMessagesMax) jobs.request(group, group);
  }

  const what = "Delivering a queued request";
  const jobs = new Jobs(ports, { what, run, runningMax: 64, attemptsMax: Number.POSITIVE_INFINITY, restMs: 0 });
  queue.listen((group) => jobs.request(group, group));
  return () => jobs.stop();
}
