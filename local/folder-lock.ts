import { join } from "node:path";
import { open } from "lmdb";
import { systemClock } from "../shared/system.ts";
import { Deadline, sleep } from "../shared/waiting.ts";
import { StartupError } from "./startup-error.ts";

/** A process that was just killed may take a moment to die. */
const patienceMs = 1_500;
const retryMs = 25;

/** A row of lmdb's table of readers: process id, thread, and a transaction if one is open. */
const activeReader = /^\s*(\d+) \w+ \d+$/m;

/**
 * Claims a data folder until the returned function is called or the process ends. Node has no file locks, but lmdb
 * backs each open read with one. So the kernel says whether the holder lives, and a reused process id fools nobody.
 */
export async function lockFolder(folder: string): Promise<() => Promise<void>> {
  const lock = open({ path: join(folder, "lock"), noSubdir: false, overlappingSync: false });
  const deadline = new Deadline(systemClock, patienceMs);
  for (;;) {
    // The write transaction keeps two newcomers from both finding the folder free.
    const claim = lock.transactionSync(() => {
      lock.readerCheck();
      return activeReader.exec(lock.readerList())?.[1] ?? lock.useReadTransaction();
    });
    if (typeof claim !== "string") {
      return () => {
        claim.done();
        return lock.close();
      };
    }
    if (deadline.passed) {
      await lock.close();
      throw new StartupError(
        `${folder} is in use by another cairnlog server (process ${claim}); stop it or pass another --data`,
      );
    }
    await sleep(systemClock, retryMs);
  }
}
