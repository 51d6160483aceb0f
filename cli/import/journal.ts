import { mkdir, open, readFile, rename, rm } from "node:fs/promises";
import { homedir } from "node:os";
import { join } from "node:path";
import { lockFolder } from "../../local/folder-lock.ts";
import { StartupError } from "../../server/startup-error.ts";
import { shortHash } from "../../shared/hash.ts";
import { systemCodeOf, UserError } from "../user-error.ts";

/** Everything that decides the requests of one chunk, so that another process can repeat them exactly. */
export type Plan = Readonly<{
  idempotencyKey: string;
  count: number;
  partitionCount: number;
  keylessPartition: number;
  /** Each partition's offset below which the chunk cannot lie, and after which nothing else of this import does. */
  floors: readonly number[] | null;
  sentAt: number;
}>;

export type Progress = Readonly<{
  /** How many records are known to be stored, not counting the pending ones. */
  stored: number;
  /** The chunk that may or may not have been. */
  pending: Plan | null;
  /** Of the stored and pending records together. */
  digest: string;
}>;

const format = 1;

/** What an import notes on disk before each chunk leaves. It is gone once the import is over. */
export class Journal {
  readonly #folder: string;
  readonly #path: string;
  readonly #unlock: () => Promise<void>;

  private constructor(folder: string, unlock: () => Promise<void>) {
    this.#folder = folder;
    this.#path = join(folder, "progress.json");
    this.#unlock = unlock;
  }

  /** A topic's id outlasts a change of URL, and does not outlast the topic. */
  static async open(env: NodeJS.ProcessEnv, topicId: string, input: string): Promise<Journal> {
    const home = env.CAIRNLOG_STATE_DIR || join(env.XDG_STATE_HOME || join(homedir(), ".local", "state"), "cairnlog");
    const folder = join(home, "imports", shortHash(22, JSON.stringify([topicId, input])));
    await mkdir(folder, { recursive: true, mode: 0o700 });
    const unlock = await lockFolder(folder).catch((error: unknown) => {
      if (!(error instanceof StartupError)) throw error;
      throw new UserError("Another process is importing the same input into this topic. Wait for it to end.");
    });
    return new Journal(folder, unlock);
  }

  async read(): Promise<Progress | undefined> {
    try {
      const saved = JSON.parse(await readFile(this.#path, "utf8")) as (Progress & { format: number }) | null;
      if (saved?.format === format) return saved;
    } catch (error) {
      if (systemCodeOf(error) === "ENOENT") return undefined;
      if (!(error instanceof SyntaxError)) throw error;
    }
    throw new UserError(`${this.#path} is damaged, or from a later release. --restart stores everything again.`);
  }

  async write(progress: Progress): Promise<void> {
    const draft = await open(`${this.#path}.new`, "w");
    try {
      await draft.writeFile(JSON.stringify({ format, ...progress }));
      await draft.sync();
    } finally {
      await draft.close();
    }
    await rename(`${this.#path}.new`, this.#path);
    // Windows cannot sync a folder.
    if (process.platform === "win32") return;
    const folder = await open(this.#folder);
    await folder.sync().finally(() => folder.close());
  }

  async clear(): Promise<void> {
    await rm(this.#path, { force: true });
  }

  /** Leaves nothing behind, unless there is progress to keep. */
  async close(): Promise<void> {
    const empty = (await this.read().catch(() => "damaged")) === undefined;
    // While the lock is held, so that it cannot be the next import's folder. Windows refuses, and keeps it.
    if (empty) await rm(this.#folder, { recursive: true, force: true }).catch(() => {});
    await this.#unlock();
  }
}
