import { beforeEach, describe, expect, test } from "vitest";
import {
  absent,
  all,
  any,
  atMost,
  below,
  equals,
  exists,
  itemIsNew,
  not,
  remove,
  set,
  type Table,
} from "../../shared/ports/table.ts";
import { queryAll } from "../../shared/store/table/paging.ts";

const key = { pk: "p", sk: "s" };
const item = {
  ...key,
  f: 1,
  count: 5,
  name: "m",
  on: true,
  nothing: null,
  list: ["a", "b", 3],
  map: { "a.b": { size: 1 } },
};
const refused = { name: "StoreError", failure: "refused" };

const add = (path, amount) => ({ edit: "add", path, amount });
const append = (path, ...values) => ({ edit: "append", path, values });
const dropFirst = (path, count) => ({ edit: "dropFirst", path, count });

export function tableContract(subject) {
  let table: Table;
  beforeEach(async () => {
    table = await subject.table();
    await table.put(item);
  });

  async function found(query, attribute = "sk") {
    const values = [];
    for await (const each of queryAll(table, { limit: 2, ...query })) values.push(each[attribute]);
    return values;
  }

  test("gives back every kind of value, and no undefined attribute", async () => {
    const values = { empty: "", text: 'é😀\0\n"', big: Number.MAX_SAFE_INTEGER, small: -0.125, lists: [[], [{}]] };
    const stored = { ...item, ...values, nested: [{ kept: false }] };
    const written = await table.put({ ...stored, gone: undefined, nested: [{ kept: false, gone: undefined }] });
    expect(written).toStrictEqual({ applied: true, item: stored });
    expect(await table.get(key)).toStrictEqual(stored);
    expect(await table.get({ pk: "p", sk: "other" })).toBeUndefined();
  });

  test("a failed condition changes nothing and shows the item", async () => {
    expect(await table.put({ ...key, f: 1 }, itemIsNew)).toEqual({ applied: false, item });
    expect(await table.update(key, [set("count", 0)], equals("count", 4))).toEqual({ applied: false, item });
    expect(await table.delete(key, equals("count", 4))).toBe(false);
    expect(await table.get(key)).toEqual(item);
  });

  test("a deleted item stays deleted: an update never creates one", async () => {
    expect(await table.delete(key, equals("count", 5))).toBe(true);
    expect(await table.delete(key)).toBe(true);
    expect(await table.delete(key, exists("pk"))).toBe(false);
    expect(await table.update(key, [set("count", 1)])).toEqual({ applied: false, item: undefined });
    expect(await table.update(key, [set("count", 1)], absent("count"))).toEqual({ applied: false, item: undefined });
    expect(await table.put(item, exists("pk"))).toEqual({ applied: false, item: undefined });
    expect(await table.get(key)).toBeUndefined();
  });

  test("evaluates conditions as DynamoDB does", async () => {
    const contains = (path, value) => ({ test: "contains", path, value });
    const shorterThan = (path, length) => ({ test: "shorterThan", path, length });
    const truths = [
      [equals("on", true), equals(["list", 2], 3), equals(["map", "a.b", "size"], 1), exists("nothing")],
      [below("count", 10), atMost("count", 5), below("name", "n"), absent(["list", 3]), absent(["missing", "deeper"])],
      [{ test: ">", path: "count", value: 4 }, { test: ">=", path: "name", value: "m" }, absent(["map", "a"])],
      [contains("list", "b"), contains("list", 3), shorterThan("list", 4), shorterThan("map", 2), all()],
      [any(equals("count", 0), all(all(exists("on"), exists("name"))))],
    ].flat();
    const falsehoods = [
      [equals("count", "5"), equals("missing", 0), below("count", 5), below("missing", 1), below("name", 1)],
      [contains("list", "3"), contains("missing", "a"), shorterThan("list", 3), shorterThan("missing", 9), any()],
      [all(any(exists("on"), exists("name")), absent("on"))],
    ].flat();
    const holds = async (condition) => (await table.update(key, [add("tries", 1)], condition)).applied;
    for (const condition of [...truths, ...falsehoods.map(not), not(not(exists("on")))]) {
      expect(await holds(condition), JSON.stringify(condition)).toBe(true);
    }
    for (const condition of [...falsehoods, ...truths.map(not)]) {
      expect(await holds(condition), JSON.stringify(condition)).toBe(false);
    }
  });

  test.each([
    ["set", [set("name", { a: [1] }), set(["list", 1], null)], { name: { a: [1] }, list: ["a", null, 3] }],
    ["set past a list's end", [set(["list", 9], "z")], { list: ["a", "b", 3, "z"] }],
    ["remove", [remove("on"), remove("missing"), remove(["map", "a.b"])], { on: undefined, map: {} }],
    ["remove by the old indexes", [remove(["list", 0]), remove(["list", 1])], { list: [3] }],
    [
      "add",
      [add("count", -7), add("fresh", 2), add(["map", "a.b", "size"], 1)],
      { count: -2, fresh: 2, map: { "a.b": { size: 2 } } },
    ],
    ["append", [append("list", { x: 1 }, 5), append("fresh", 1)], { list: ["a", "b", 3, { x: 1 }, 5], fresh: [1] }],
    ["dropFirst", [dropFirst("list", 2), add("count", 2)], { list: [3], count: 7 }],
    ["dropFirst of more than there is", [dropFirst("list", 12)], { list: [] }],
    ["nothing", [dropFirst("list", 0)], {}],
    [
      "names that look like syntax",
      [set("SET #n0 = :v0, x[0]", 1), set(["map", "status"], 2)],
      { "SET #n0 = :v0, x[0]": 1, map: { ...item.map, status: 2 } },
    ],
  ])("edits: %s", async (_, edits, changed) => {
    const expected = { ...structuredClone(item), ...changed };
    const before = await table.get(key);
    expect(await table.update(key, edits)).toEqual({ applied: true, item: expected });
    expect(await table.get(key)).toEqual(expected);
    expect(before).toEqual(item);
  });

  test.each([
    ["overlapping paths", () => table.update(key, [set("map", {}), set(["map", "x"], 1)])],
    ["one path twice", () => table.update(key, [append("list", 1), dropFirst("list", 1)])],
    ["a missing parent", () => table.update(key, [set("count", 0), set(["missing", "x"], 1)])],
    ["adding to text", () => table.update(key, [add("name", 1)])],
    ["appending to a map", () => table.update(key, [append("map", 1)])],
    ["editing the key", () => table.update(key, [set("sk", "t")])],
    ["an item over 400 KB", () => table.put({ ...item, name: "x".repeat(410_000) })],
    ["an empty key", () => table.put({ ...item, sk: "" })],
    ["a sort key over 1 KB", () => table.put({ ...item, sk: "x".repeat(1_025) })],
    ["bounds in the wrong order", () => table.query({ pk: "p", from: "b", to: "a", limit: 1 })],
    ["a made-up cursor", () => table.query({ pk: "p", limit: 1, cursor: "made up" })],
  ])("refuses %s, and changes nothing", async (_, call) => {
    await expect(call()).rejects.toMatchObject(refused);
    expect(await table.get(key)).toEqual(item);
  });

  test("takes the longest keys and a nearly full item", async () => {
    const [long, longer] = ["s".repeat(1_024), "p".repeat(2_048)];
    const large = { pk: longer, sk: long, ipk: longer, isk: long, f: 1, text: "x".repeat(390_000) };
    await table.put(large);
    expect(await found({ pk: longer, index: true }, "text")).toEqual([large.text]);
  });

  test("concurrent writes take turns: appends never collide, and only one conflicting write wins", async () => {
    const writers = Array.from({ length: 24 }, (_, writer) => writer);
    const appends = await Promise.all(writers.map((n) => table.update(key, [add("end", 1), append("log", n)])));
    const { log } = await table.get(key);
    expect(appends.map((written) => log[written.item.end - 1])).toEqual(writers);

    const claims = await Promise.all(writers.map((n) => table.update(key, [set("owner", n)], absent("owner"))));
    expect(claims.filter(({ applied }) => applied)).toHaveLength(1);
    expect(new Set(claims.map((written) => written.item.owner)).size).toBe(1);
  });

  describe.each([
    ["the table", (sk) => ({ pk: "q", sk }), { pk: "q" }, "sk"],
    ["the index", (isk) => ({ pk: `of ${isk}`, sk: "s", ipk: "q", isk }), { pk: "q", index: true }, "isk"],
  ])("a query of %s", (_, keysOf, query, sortKey) => {
    const sorted = ["B", "a", "a#1", "a#10", "a#2", "b", "c", "é"];
    beforeEach(async () => {
      for (const each of sorted.toReversed()) await table.put({ ...keysOf(each), f: 1 });
      await table.put({ pk: "qq", sk: "a", ipk: "qq", isk: "a", f: 1 });
    });

    test("pages in order, both ways, within inclusive bounds", async () => {
      for (const [bounds, expected] of [
        [{}, sorted],
        [{ from: "a", to: "b" }, sorted.slice(1, 6)],
        [{ from: "a#" }, sorted.slice(2)],
        [{ to: "a#1" }, sorted.slice(0, 3)],
        [{ from: "a", to: "a" }, ["a"]],
        [{ from: "d", to: "e" }, []],
      ]) {
        expect(await found({ ...query, ...bounds }, sortKey)).toEqual(expected);
        expect(await found({ ...query, ...bounds, descending: true }, sortKey)).toEqual(expected.toReversed());
      }
    });

    test("goes on after its items are deleted", async () => {
      const seen = [];
      for await (const each of queryAll(table, { ...query, limit: 2 })) {
        seen.push(each[sortKey]);
        await table.delete(each);
      }
      expect(seen).toEqual(sorted);
      expect(await found(query)).toEqual([]);
    });
  });

  test("the index holds the items that have both of its keys, however many share them", async () => {
    const due = { pk: "due", index: true };
    for (const pk of ["a", "b", "c", "d", "e"]) await table.put({ pk, sk: "s", f: 1, ipk: "due", isk: "1" });
    await table.update(key, [set("ipk", "due")]);
    expect((await found(due, "pk")).sort()).toEqual(["a", "b", "c", "d", "e"]);

    await table.update({ pk: "a", sk: "s" }, [set("isk", "2"), set("note", "moved")]);
    await table.update({ pk: "b", sk: "s" }, [remove("isk")]);
    await table.put({ pk: "c", sk: "s", f: 1 });
    await table.update({ pk: "d", sk: "s" }, [set("note", "stayed")]);
    await table.delete({ pk: "e", sk: "s" });
    expect(await found(due, "note")).toEqual(["stayed", "moved"]);
  });
}
