import fs from "node:fs";
import { dirname } from "node:path";
import { promisify } from "node:util";
import { LRUCache } from "lru-cache";

const fsync = promisify(fs.fsync);

const rememberedFoldersMax = 2_000;

export const hasCode = (error: unknown, ...codes: string[]): boolean =>
  codes.includes((error as NodeJS.ErrnoException).code ?? "");

/** For `catch`: a path that is gone, perhaps behind our back, is no failure. */
export function unlessMissing(error: unknown): undefined {
  if (!hasCode(error, "ENOENT")) throw error;
  return undefined;
}

export async function syncFolder(folder: string): Promise<void> {
  // Windows cannot open a folder, and journals renames by itself.
  if (process.platform === "win32") return;
  let descriptor: number | undefined;
  try {
    descriptor = fs.openSync(folder, "r");
    await fsync(descriptor);
  } catch (error) {
    unlessMissing(error);
  } finally {
    if (descriptor !== undefined) fs.closeSync(descriptor);
  }
}

type Round = { running: Promise<void>; next?: Promise<void> };

/** Makes, syncs and removes the folders below `top`. */
export class Folders {
  readonly #top: string;
  readonly #rounds = new Map<string, Round>();
  /** Folders whose whole path below `top` is known to be synced. */
  readonly #rooted = new LRUCache<string, true>({ max: rememberedFoldersMax });

  constructor(top: string) {
    this.#top = top;
  }

  async make(folder: string): Promise<void> {
    this.#rooted.delete(folder);
    await fs.promises.mkdir(folder, { recursive: true }).catch(unlessMissing);
  }

  /** Resolves once the names now in `folder` would survive a power cut. */
  async sync(folder: string): Promise<void> {
    if (this.#rooted.get(folder)) return this.#join(folder);
    const chain = [folder];
    for (let at = folder; at.length > this.#top.length; at = dirname(at)) chain.push(dirname(at));
    await Promise.all(chain.map((link) => this.#join(link)));
    this.#rooted.set(folder, true);
  }

  /** Removes `folder` and its parents below `root` while they are empty, and returns the first that stays. */
  async prune(folder: string, root: string): Promise<string> {
    let at = folder;
    for (; at.length > root.length; at = dirname(at)) {
      try {
        await fs.promises.rmdir(at);
        this.#rooted.delete(at);
      } catch (error) {
        if (!hasCode(error, "ENOENT")) break;
      }
    }
    return at;
  }

  /** A sync under way may have missed the caller's change, so all who come meanwhile share the next one. */
  #join(folder: string): Promise<void> {
    const round = this.#rounds.get(folder);
    if (!round) return this.#begin(folder);
    const begin = () => this.#begin(folder);
    round.next ??= round.running.then(begin, begin);
    return round.next;
  }

  #begin(folder: string): Promise<void> {
    const round: Round = {
      running: syncFolder(folder).finally(() => {
        if (!round.next) this.#rounds.delete(folder);
      }),
    };
    this.#rounds.set(folder, round);
    return round.running;
  }
}
