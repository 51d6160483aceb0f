import { open, type RootDatabase } from "lmdb";
import { StoreError } from "../shared/store-error.ts";

/** The lmdb environment that holds the table and the queue, so that their writes share commits. */
export class Database {
  readonly root: RootDatabase;
  readonly #commits = new Set<Promise<unknown>>();
  #closed = false;

  constructor(folder: string) {
    this.root = open({
      path: folder,
      noSubdir: false,
      // A commit is then on disk before any reader sees it, so a power cut takes back no read.
      overlappingSync: false,
      // Transactions share commits without it. With it, a full disk ends the process in a rejection nobody can catch.
      eventTurnBatching: false,
    });
  }

  read<T>(work: () => T): T {
    if (this.#closed) throw new StoreError("refused", "The database is closed");
    try {
      return work();
    } catch (error) {
      throw failed(error);
    }
  }

  /** Resolves once durable. Concurrent calls run in turn and share a commit, so `work` must not throw after writing. */
  async write<T>(work: () => T): Promise<T> {
    const commit = this.read(() => this.root.transaction(work));
    this.#commits.add(commit);
    try {
      return await commit;
    } catch (error) {
      throw failed(error);
    } finally {
      this.#commits.delete(commit);
    }
  }

  async close(): Promise<void> {
    this.#closed = true;
    await Promise.allSettled(this.#commits);
    await this.root.close();
  }
}

function failed(error: unknown): StoreError {
  if (error instanceof StoreError) return error;
  // lmdb gives the cause of a failed commit as a second rejected promise, and prints it.
  (error as { commitError?: Promise<unknown> }).commitError?.catch(() => {});
  return new StoreError("unknown", `The database failed: ${(error as Error).message}`, { cause: error });
}
