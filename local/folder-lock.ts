import { join } from "node:path";
import { open } from "lmdb";
import { StartupError } from "../server/startup-error.ts";
import { systemClock } from "../shared/clock.ts";
import { Deadline, sleep } from "../shared/waiting.ts";

/** A process that was just killed may take a moment to die. */
const patienceMs = 1_500;
const retryMs = 25;

/**
 * Claims a data folder until the returned function is called or the process ends. Node has no file locks, but lmdb
 * takes one, and puts its count of readers back to zero only when it opens a database that no process has open. So the
 * kernel tells whether the holder is alive, even if its process id has been reused.
 */
export async function lockFolder(folder: string): Promise<() => Promise<void>> {
  const deadline = new Deadline(systemClock, patienceMs);
  for (;;) {
    const lock = open<number, string>({ path: join(folder, "lock"), noSubdir: false, overlappingSync: false });
    // The write transaction keeps two newcomers from both finding the folder free.
    const claim = lock.transactionSync(() => {
      const { numReaders } = lock.getStats() as { numReaders: number };
      if (numReaders !== 0) return { holder: lock.get("holder") };
      lock.putSync("holder", process.pid);
      return { reader: lock.useReadTransaction() };
    });
    if (claim.reader) {
      return () => {
        claim.reader.done();
        return lock.close();
      };
    }
    await lock.close();
    if (deadline.passed) {
      throw new StartupError(
        `${folder} is in use by another cairnlog server (process ${claim.holder ?? "unknown"}); stop it or pass another --data`,
      );
    }
    await sleep(systemClock, retryMs);
  }
}
