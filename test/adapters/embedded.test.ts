import { execFile } from "node:child_process";
import fs from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { beforeEach, describe, expect, test, vi } from "vitest";
import { Database } from "../../local/database.ts";
import { FileObjects } from "../../local/objects/file-objects.ts";
import { LmdbTable } from "../../local/table/lmdb-table.ts";
import { exists, remove, set, type Table } from "../../shared/ports/table.ts";
import { MemoryTable } from "../support/memory-table.ts";
import { removeFolder, scratchFolder } from "../support/scratch.ts";
import { listed, textOf } from "./objects-contract.ts";

/** What reached the disk, in order: each file or folder that was synced, and each rename. */
const diskEvents = await vi.hoisted(async () => {
  const { default: fs } = await import("node:fs");
  const events = [];
  const paths = new Map();
  function observe(name, record) {
    const real = fs[name];
    fs[name] = (...given) =>
      real(...given.slice(0, -1), (error, result) => {
        if (!error) record(given, result);
        given.at(-1)(error, result);
      });
  }
  observe("open", ([path], descriptor) => paths.set(descriptor, path));
  const { openSync } = fs;
  fs.openSync = (path, ...rest) => {
    const descriptor = openSync(path, ...rest);
    paths.set(descriptor, path);
    return descriptor;
  };
  observe("rename", ([, path]) => events.push(`rename ${path}`));
  for (const name of ["fsync", "fdatasync"])
    observe(name, ([descriptor]) => events.push(`sync ${paths.get(descriptor)}`));
  return events;
});

let data: string;
beforeEach(() => {
  data = scratchFolder();
  return () => removeFolder(data);
});

describe("files", () => {
  const bytes = Buffer.from("0123456789");
  const root = (...below) => join(data, "brokers/1", ...below);
  const openStore = () => new FileObjects({ root: root(), staging: join(data, "staging") });
  const takeEvents = () => diskEvents.splice(0).map((event) => event.replace(data, "DATA"));

  test("a put syncs the file, names it, and syncs every folder that leads to it", async () => {
    const store = openStore();
    takeEvents();
    await store.put("t/a", bytes);
    const [first, second, ...folders] = takeEvents();
    expect([first, second]).toEqual(["sync DATA/staging/1", "rename DATA/brokers/1/t/a"]);
    expect(folders.sort()).toEqual(["sync DATA", "sync DATA/brokers", "sync DATA/brokers/1", "sync DATA/brokers/1/t"]);
    await store.put("t/b", bytes);
    expect(takeEvents().slice(1)).toEqual(["rename DATA/brokers/1/t/b", "sync DATA/brokers/1/t"]);
    expect(fs.readFileSync(root("t/b"))).toEqual(bytes);
  });

  test("concurrent puts share syncs of their folder, yet none answers before one", async () => {
    const store = openStore();
    await store.put("t/first", bytes);
    takeEvents();
    const names = Array.from({ length: 40 }, (_, n) => `t/${n}`);
    await Promise.all(names.map((name) => store.put(name, bytes).then(() => diskEvents.push(`done ${name}`))));
    const events = takeEvents();
    const folderSync = "sync DATA/brokers/1/t";
    for (const name of names) {
      const between = events.slice(events.indexOf(`rename DATA/brokers/1/${name}`), events.indexOf(`done ${name}`));
      expect(between).toContain(folderSync);
    }
    expect(events.filter((event) => event === folderSync).length).toBeLessThan(names.length);
  });

  test("leaves nothing behind: no draft from a crash, and no empty folder", async () => {
    fs.mkdirSync(root("made/before/a/crash"), { recursive: true });
    fs.mkdirSync(join(data, "staging"));
    fs.writeFileSync(join(data, "staging/7"), "half");
    const store = openStore();
    await store.put("t/0/active/a", bytes);
    expect(await listed(store, "listFolders", "")).toEqual(["t/"]);
    await store.delete(["t/0/active/a"]);
    expect(fs.readdirSync(data, { recursive: true }).sort()).toEqual(["brokers", "brokers/1", "staging"]);
  });

  test("shows what was done behind its back, and carries on", async () => {
    const store = openStore();
    await store.put("t/a", bytes);
    fs.truncateSync(root("t/a"), 4);
    expect(textOf(await store.get("t/a", { start: 2, end: 10 }))).toBe("23");
    for (const folder of ["brokers", "staging"]) removeFolder(join(data, folder));
    expect([await store.get("t/a"), await listed(store, "list", "")]).toEqual([undefined, []]);
    await store.put("t/b", bytes);
    expect(await listed(store, "list", "")).toEqual(["t/b"]);
  });

  test("a broker whose folder is unusable refuses, and does not look empty", async () => {
    const store = openStore();
    fs.mkdirSync(join(data, "brokers"));
    fs.writeFileSync(root(), "a file");
    for (const call of [() => store.put("t/a", bytes), () => store.get("t/a"), () => store.list("")]) {
      await expect(call()).rejects.toMatchObject({ failure: "refused", message: expect.stringContaining("ENOTDIR") });
    }
    expect(fs.readdirSync(join(data, "staging"))).toEqual([]);
  });

  test.each(["../2/a", "a/../../b", "/a", "a//b", "a\\b", "a/"])("the key %s names no file", async (key) => {
    await expect(openStore().put(key, bytes)).rejects.toMatchObject({ failure: "refused" });
    expect(fs.readdirSync(data, { recursive: true })).toEqual(["staging"]);
  });
});

describe.each(["lmdb", "memory"])("the %s table", (kind) => {
  let table: Table;
  let expire: (nowMs: number) => unknown;
  beforeEach(() => {
    const database = new Database(data);
    const subject = kind === "lmdb" ? new LmdbTable(database) : new MemoryTable();
    table = subject.port ?? subject;
    expire = (nowMs) => subject.expire(nowMs);
    return () => database.close();
  });
  const keyOf = (sk) => ({ pk: "p", sk });
  const sortKeys = async (query) => (await table.query({ pk: "p", limit: 99, ...query })).items.map(({ sk }) => sk);

  test("expires items by their latest ttl, from the index too", async () => {
    for (const sk of ["due", "renewed", "kept"]) await table.put({ ...keyOf(sk), f: 1, ttl: 100, ipk: "p", isk: sk });
    await Promise.all(Array.from({ length: 1_100 }, (_, n) => table.put({ ...keyOf(`${n}`), f: 1, ttl: 99 })));
    await table.update(keyOf("renewed"), [set("ttl", 300)]);
    await table.update(keyOf("kept"), [remove("ttl")]);
    await expire(200_000);
    expect([await sortKeys(), await sortKeys({ index: true })]).toEqual(Array(2).fill(["kept", "renewed"]));
  });

  test("orders keys by their UTF-8 bytes", async () => {
    const sorted = ["z", "\uffee", "😀"];
    for (const sk of sorted) await table.put({ ...keyOf(sk), f: 1 });
    expect(await sortKeys()).toEqual(sorted);
  });

  test("treats __proto__ as a name like any other", async () => {
    await table.put({ ...keyOf("s"), f: 1, map: {} });
    expect((await table.update(keyOf("s"), [], exists(["map", "constructor"]))).applied).toBe(false);
    await table.update(keyOf("s"), [set(["map", "__proto__"], { a: 1, b: undefined })]);
    expect(JSON.stringify((await table.get(keyOf("s"))).map)).toBe('{"__proto__":{"a":1}}');
  });
});

test.skipIf(!fs.existsSync("/dev/full"))("a full disk is named as such, and is no broker's fault", async () => {
  const store = new FileObjects({ root: join(data, "brokers/1"), staging: join(data, "staging") });
  fs.symlinkSync("/dev/full", join(data, "staging/1"));
  const full = { failure: "local", message: expect.stringContaining("The disk of the data folder is full") };
  await expect(store.put("k", new Uint8Array(5))).rejects.toMatchObject(full);
});

test.skipIf(process.platform === "win32")(
  "a write that does not fit on disk fails, and the stores carry on",
  async () => {
    const script = `
    import { Database } from "./local/database.ts";
    import { FileObjects } from "./local/objects/file-objects.ts";
    import { LmdbTable } from "./local/table/lmdb-table.ts";
    const data = process.argv[1];
    const table = new LmdbTable(new Database(data + "/database"));
    const store = new FileObjects({ root: data + "/brokers/1", staging: data + "/staging" });
    let failure;
    for (let n = 0; n < 50 && !failure; n++) {
      await table.put({ pk: "p", sk: "s" + n, f: 1, text: "x".repeat(100_000) }).catch((error) => (failure = error.failure));
    }
    const refusal = await store.put("large", new Uint8Array(5e6)).catch((error) => error.failure);
    await store.put("small", new Uint8Array(5));
    console.log(failure, (await table.get({ pk: "p", sk: "s0" })).sk, refusal, ...(await store.list("")).keys);`;
    const limited = 'ulimit -f 2000; exec "$0" --import tsx --input-type=module -e "$1" "$2"';
    const { stdout } = await promisify(execFile)("sh", ["-c", limited, process.execPath, script, data]);
    expect([stdout, fs.readdirSync(join(data, "staging"))]).toEqual(["unknown s0 refused small\n", []]);
  },
);
