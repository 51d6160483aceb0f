import { mkdir } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import type { Shutdown } from "../server/shutdown.ts";
import { StartupError } from "../server/startup-error.ts";
import type { ObjectStore } from "../shared/ports/objects.ts";
import type { Table } from "../shared/ports/table.ts";
import type { BrokerId } from "../shared/protocol/head.ts";
import { Database } from "./database.ts";
import { lockFolder } from "./folder-lock.ts";
import { FileObjects } from "./objects/file-objects.ts";
import { syncFolder } from "./objects/folders.ts";
import type { Settings } from "./options.ts";
import { LmdbQueue } from "./queue/lmdb-queue.ts";
import { LmdbTable } from "./table/lmdb-table.ts";

export type Stores = Readonly<{
  table: Table;
  objectsOf(broker: BrokerId): ObjectStore;
  queue: LmdbQueue;
  /** Absent where the table's own service deletes expired items. */
  expire?: (nowMs: number) => Promise<void>;
}>;

async function openDatabase(data: string, name: string, shutdown: Shutdown): Promise<Database> {
  try {
    await mkdir(data, { recursive: true });
    shutdown.add(await lockFolder(data));
    const database = new Database(join(data, name));
    shutdown.add(() => database.close());
    // lmdb syncs its file, but not the names that lead to it.
    await Promise.all([join(data, name), data].map(syncFolder));
    await syncFolder(dirname(data)).catch(() => {});
    return database;
  } catch (error) {
    if (error instanceof StartupError) throw error;
    throw new StartupError(`cannot keep data in ${data}: ${(error as Error).message}`, { cause: error });
  }
}

export async function openStores(settings: Settings, shutdown: Shutdown): Promise<Stores> {
  const data = resolve(settings.data);
  if (settings.endpoint !== undefined) {
    // Apart from the embedded queue, whose requests would be dropped here for want of their topics.
    const queue = new LmdbQueue(await openDatabase(data, "endpoint-queue", shutdown));
    const { connectEndpoint } = await import("./endpoint.ts");
    return { ...(await connectEndpoint({ ...settings, endpoint: settings.endpoint }, shutdown)), queue };
  }
  const database = await openDatabase(data, "database", shutdown);
  const table = new LmdbTable(database);
  return {
    table,
    objectsOf: (broker) =>
      new FileObjects({ root: join(data, "brokers", `${broker}`), staging: join(data, ".staging", `${broker}`) }),
    queue: new LmdbQueue(database),
    expire: (nowMs) => table.expire(nowMs),
  };
}
