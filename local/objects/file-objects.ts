import fs from "node:fs";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { mapLimited } from "../../shared/concurrency.ts";
import { plainView } from "../../shared/kafka/bytes.ts";
import { type ByteRange, type KeyPage, keysPerCallMax, type ObjectStore } from "../../shared/ports/objects.ts";
import { StoreError, type StoreFailure } from "../../shared/store-error.ts";
import { Folders, hasCode, unlessMissing } from "./folders.ts";
import { folderOf, namesIn, pathOf } from "./paths.ts";

// A trip through the thread pool costs more than a call that stays in the kernel's caches, so those are synchronous.
const open = promisify(fs.open);
const read = promisify(fs.read);
const write = promisify(fs.write);
const fdatasync = promisify(fs.fdatasync);
const rename = promisify(fs.rename);
const unlink = promisify(fs.unlink);

const synchronousBytesMax = 64 * 1024;
/** A folder can be pruned between being made and being used, but hardly this often in a row. */
const placingAttemptsMax = 10;
/** Leaves threads of Node's pool free for appends. */
const unlinksAtOnceMax = 2;

export type FileObjectsOptions = Readonly<{
  /** The broker's folder, as an absolute path. */
  root: string;
  /** Where files are written before they get their names: on the same file system, and this store's alone. */
  staging: string;
  pageKeysMax?: number;
}>;

/** One plain file for each object. It remembers nothing about them, so they may be changed behind its back. */
export class FileObjects implements ObjectStore {
  readonly #root: string;
  readonly #staging: string;
  readonly #pageKeysMax: number;
  readonly #folders: Folders;
  #staged = 0;

  constructor({ root, staging, pageKeysMax = keysPerCallMax }: FileObjectsOptions) {
    this.#root = root;
    this.#staging = staging;
    this.#pageKeysMax = pageKeysMax;
    // The root and its parent may have to be made again too.
    this.#folders = new Folders(dirname(dirname(root)));
    fs.rmSync(staging, { recursive: true, force: true });
    fs.mkdirSync(staging, { recursive: true });
  }

  async put(key: string, bytes: Uint8Array): Promise<void> {
    const path = pathOf(this.#root, key);
    const draft = join(this.#staging, String(++this.#staged));
    try {
      await this.#inFolder(this.#staging, () => writeSynced(draft, bytes));
      await this.#inFolder(dirname(path), () => rename(draft, path));
    } catch (error) {
      await unlink(draft).catch(() => {});
      failAs("refused")(error);
    }
    await this.#folders.sync(dirname(path)).catch(failAs("unknown"));
  }

  async get(key: string, range?: ByteRange): Promise<Uint8Array | undefined> {
    return readRange(pathOf(this.#root, key), range).catch(unlessMissing).catch(failAs("refused"));
  }

  list(prefix: string, cursor = ""): Promise<KeyPage> {
    return this.#page(this.#keys(prefix, cursor));
  }

  listFolders(prefix: string, cursor = ""): Promise<KeyPage> {
    return this.#page(this.#foldersWithKeys(prefix, cursor));
  }

  async delete(keys: readonly string[]): Promise<void> {
    if (keys.length > keysPerCallMax) throw new RangeError(`${keys.length} keys in one delete`);
    const paths = keys.map((key) => pathOf(this.#root, key));
    try {
      await mapLimited(paths, unlinksAtOnceMax, (path) => unlink(path).catch(unlessMissing));
      for (const folder of new Set(paths.map(dirname))) {
        await this.#folders.sync(await this.#folders.prune(folder, this.#root));
      }
    } catch (error) {
      failAs("unknown")(error);
    }
  }

  async #inFolder(folder: string, work: () => Promise<void>): Promise<void> {
    for (let attempts = 1; ; attempts++) {
      try {
        return await work();
      } catch (error) {
        if (!hasCode(error, "ENOENT") || attempts === placingAttemptsMax) throw error;
        await this.#folders.make(folder);
      }
    }
  }

  async *#keys(prefix: string, after: string): AsyncGenerator<string> {
    const folder = folderOf(this.#root, prefix);
    const names = await namesIn(folder);
    if (names.length === 0) await this.#folders.prune(folder, this.#root);
    for (const name of names) {
      const key = prefix + name;
      if (!name.endsWith("/")) {
        if (key > after) yield key;
      } else if (key > after || after.startsWith(key)) yield* this.#keys(key, after);
    }
  }

  /** As in S3, a folder exists only by the objects in it. */
  async *#foldersWithKeys(prefix: string, after: string): AsyncGenerator<string> {
    for (const name of await namesIn(folderOf(this.#root, prefix))) {
      const folder = prefix + name;
      if (name.endsWith("/") && folder > after && !(await this.#keys(folder, "").next()).done) yield folder;
    }
  }

  async #page(found: AsyncIterable<string>): Promise<KeyPage> {
    const keys: string[] = [];
    try {
      for await (const key of found) if (keys.push(key) === this.#pageKeysMax) return { keys, cursor: key };
    } catch (error) {
      failAs("refused")(error);
    }
    return { keys };
  }
}

async function writeSynced(path: string, bytes: Uint8Array): Promise<void> {
  const descriptor = await open(path, "w");
  try {
    let at = bytes.length <= synchronousBytesMax ? fs.writeSync(descriptor, bytes) : 0;
    while (at < bytes.length) at += (await write(descriptor, bytes, at, bytes.length - at)).bytesWritten;
    await fdatasync(descriptor);
  } finally {
    fs.closeSync(descriptor);
  }
}

async function readRange(path: string, range: ByteRange | undefined): Promise<Uint8Array | undefined> {
  const descriptor = fs.openSync(path, "r");
  try {
    const stats = fs.fstatSync(descriptor);
    if (stats.isDirectory()) return undefined;
    const start = range?.start ?? 0;
    const bytes = Buffer.allocUnsafeSlow(Math.max(0, Math.min(stats.size, range?.end ?? stats.size) - start));
    let at = bytes.length <= synchronousBytesMax ? fs.readSync(descriptor, bytes, 0, bytes.length, start) : 0;
    while (at < bytes.length) {
      const { bytesRead } = await read(descriptor, bytes, at, bytes.length - at, start + at);
      if (bytesRead === 0) break;
      at += bytesRead;
    }
    return plainView(bytes).subarray(0, at);
  } finally {
    fs.closeSync(descriptor);
  }
}

function failAs(failure: StoreFailure): (error: unknown) => never {
  return (error) => {
    const { code, syscall } = error as NodeJS.ErrnoException;
    if (syscall === undefined) throw error;
    // Every broker shares this process and its disk, so running short of either says nothing about one of them.
    const isFull = hasCode(error, "ENOSPC", "EDQUOT");
    const isLocal = failure === "refused" && (isFull || hasCode(error, "EMFILE", "ENFILE"));
    const what = isFull ? "The disk of the data folder is full" : "The broker's folder failed";
    throw new StoreError(isLocal ? "local" : failure, `${what}: ${code} in ${syscall}`, { cause: error });
  };
}
