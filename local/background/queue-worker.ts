import type { LmdbQueue, StoredMessage } from "../queue/lmdb-queue.ts";
import { type JobPorts, Jobs } from "./jobs.ts";

/** What Lambda takes from a FIFO queue at once. One commit removes them all. */
const batchMessagesMax = 10;
/** Longer than any fault that a developer is likely to inject by hand. */
const deadLetterAfterMs = 15 * 60_000;

/** Delivers each group's messages in order, until the returned function is called. */
export function startQueueWorker(
  ports: JobPorts,
  queue: LmdbQueue,
  deliver: (body: string) => Promise<void>,
): () => void {
  const failingSince = new Map<number, number>();

  async function deliverOrDeadLetter(message: StoredMessage): Promise<void> {
    try {
      await deliver(message.body);
    } catch (error) {
      const since = failingSince.get(message.sequence) ?? ports.clock.now();
      failingSince.set(message.sequence, since);
      if (ports.clock.now() - since < deadLetterAfterMs) throw error;
      await queue.deadLetter(message);
      ports.telemetry.log("error", "Dead-lettered a queued request", { group: message.group, reason: String(error) });
    }
    failingSince.delete(message.sequence);
  }

  async function run(group: string): Promise<void> {
    const batch = queue.oldest(group, batchMessagesMax);
    const done: StoredMessage[] = [];
    try {
      for (const message of batch) {
        await deliverOrDeadLetter(message);
        done.push(message);
      }
    } finally {
      if (done.length > 0) await queue.remove(done);
    }
    if (batch.length === batchMessagesMax) jobs.request(group, group);
  }

  const what = "Delivering a queued request";
  const jobs = new Jobs(ports, { what, run, runningMax: 64, attemptsMax: Number.POSITIVE_INFINITY, restMs: 0 });
  queue.listen((group) => jobs.request(group, group));
  return () => jobs.stop();
}
