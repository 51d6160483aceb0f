import { randomBytes } from "node:crypto";
import { beforeEach, expect, test } from "vitest";
import type { ObjectStore } from "../../shared/ports/objects.ts";

export const textOf = (bytes) => bytes && Buffer.from(bytes).toString();

export async function listed(store, method, prefix, onPage = async (_keys) => {}) {
  const keys = [];
  let cursor: string | undefined;
  do {
    const page = await store[method](prefix, cursor);
    keys.push(...page.keys);
    await onPage(page.keys);
    cursor = page.cursor;
  } while (cursor !== undefined);
  // Unlike S3, fauxqs repeats the folder that ended the page before.
  return (method === "listFolders" ? [...new Set(keys)] : keys).sort();
}

export function objectsContract(subject) {
  let store: ObjectStore;
  beforeEach(async () => {
    store = await subject.objects();
  });
  const putAll = (keys) => Promise.all(keys.map((key) => store.put(key, Buffer.from(key))));

  test("gives back the latest bytes, whatever their size or their buffer", async () => {
    const large = randomBytes(700_000);
    for (const bytes of [new Uint8Array(), large, new Uint8Array(large).subarray(7, 20)]) {
      await store.put("a/b", bytes);
      expect(Buffer.compare(await store.get("a/b"), bytes)).toBe(0);
    }
  });

  test("a missing object is undefined, and so is a folder or another broker's object", async () => {
    await putAll(["a/b/c"]);
    expect(await store.get("a/x")).toBeUndefined();
    expect(await store.get("x/y", { start: 0, end: 1 })).toBeUndefined();
    expect(await store.get("a/b")).toBeUndefined();
    const other = await subject.objects();
    expect(await other.get("a/b/c")).toBeUndefined();
    expect(await listed(other, "list", "")).toEqual([]);
  });

  test("a range gives what there is", async () => {
    await store.put("k", Buffer.from("0123456789"));
    await store.put("empty", new Uint8Array());
    const read = async (start, end, key = "k") => textOf(await store.get(key, { start, end }));
    expect([await read(0, 1), await read(2, 5), await read(8, 99)]).toEqual(["0", "234", "89"]);
    expect([await read(10, 11), await read(50, 99), await read(0, 4, "empty")]).toEqual(["", "", ""]);
  });

  const tree = [
    "_probe",
    "t-1/0/a",
    "t-1/0/b/c",
    "t-1/0/b/d",
    "t-1/1/a",
    "t-1/10/a",
    "t-1/2/a",
    "t-1/3/a",
    "t-1/topic.json",
    "t-10/a",
    "t/a",
  ];

  test("lists every key under a prefix once, across pages", async () => {
    await putAll(tree);
    expect((await store.list("")).cursor).toBeDefined();
    expect(await listed(store, "list", "")).toEqual(tree);
    expect(await listed(store, "list", "t-1/")).toEqual(tree.slice(1, 9));
    expect(await listed(store, "list", "t-1/1/")).toEqual(["t-1/1/a"]);
    expect(await listed(store, "list", "none/")).toEqual([]);
    await expect(store.list("t-1")).rejects.toThrow("does not end in a slash");
  });

  test("lists the folders that hold something", async () => {
    await putAll(tree);
    expect(await listed(store, "listFolders", "")).toEqual(["t-1/", "t-10/", "t/"]);
    expect(await listed(store, "listFolders", "t-1/")).toEqual(["t-1/0/", "t-1/1/", "t-1/10/", "t-1/2/", "t-1/3/"]);
    await store.delete(["t/a", "t-1/0/b/c", "t-1/0/b/d"]);
    expect(await listed(store, "listFolders", "")).toEqual(["t-1/", "t-10/"]);
    expect(await listed(store, "listFolders", "t-1/0/")).toEqual([]);
  });

  test("a listing goes on after its keys are deleted", async () => {
    await putAll(tree);
    expect(await listed(store, "list", "", (keys) => store.delete(keys))).toEqual(tree);
    expect(await listed(store, "list", "")).toEqual([]);
  });

  test("deletes missing keys, no keys and 1,000 keys, but no more", async () => {
    await putAll(["a/0", "a/kept"]);
    const keys = Array.from({ length: 1_000 }, (_, n) => `a/${n}`);
    await store.delete([]);
    await expect(store.delete([...keys, "a/kept"])).rejects.toThrow("1001 keys");
    await store.delete(keys);
    expect(await listed(store, "list", "")).toEqual(["a/kept"]);
  });

  test("holds the keys of a topic with the longest name", async () => {
    const folder = `${"n".repeat(249)}-0123456789abcdef/`;
    await putAll([`${folder}0/a`]);
    expect(textOf(await store.get(`${folder}0/a`))).toBe(`${folder}0/a`);
    expect(await listed(store, "listFolders", "")).toEqual([folder]);
    expect(await listed(store, "list", "", (keys) => store.delete(keys))).toEqual([`${folder}0/a`]);
    expect(await listed(store, "listFolders", "")).toEqual([]);
  });

  test("a reader never sees part of a put", async () => {
    const versions = [1, 2, 3, 4].map((fill) => Buffer.alloc(200_000, fill));
    await store.put("k", versions[0]);
    const reads = await Promise.all(
      versions.map(async (bytes) => (await Promise.all([store.put("k", bytes), store.get("k")]))[1]),
    );
    for (const read of reads) expect(versions.some((bytes) => bytes.equals(read))).toBe(true);
  });

  test("puts succeed while deletes keep emptying their folder", async () => {
    const churn = async (writer) => {
      for (let round = 0; round < 15; round++) {
        const key = `a/b/c/${writer}-${round}`;
        await putAll([key]);
        expect(textOf(await store.get(key))).toBe(key);
        await store.delete([key]);
      }
    };
    await Promise.all([1, 2, 3].map(churn));
    expect(await listed(store, "listFolders", "")).toEqual([]);
  });
}
