import { randomBytes } from "node:crypto";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { digestOf, payloadOfRecords } from "../../engine/leader/payload.ts";
import { listVisible } from "../../engine/service/visible.ts";
import { responseWeightMax } from "../../functions/api/http/limits.ts";
import { splitBatches } from "../../shared/kafka/batch.ts";
import { limits } from "../../shared/limits.ts";
import { placeReplicas } from "../../shared/protocol/placement.ts";
import { defaultConfig, resolveConfig } from "../../shared/protocol/topic-config.ts";
import { isJsonValue } from "../../shared/text/json-scanner.ts";
import { parseTime } from "../../shared/text/time.ts";
import { range } from "./api.ts";

const seeded = (numRuns) => ({ seed: 20_260_101, numRuns });

test("the JSON scanner accepts exactly what JSON.parse does", () => {
  const pieces = [...'{}[]:,"\\ \n\t0-+.eEux/é\u0000\u00a0', "null", "true", "\\u12", "\\u00e9", ""];
  const edit = fc.tuple(fc.nat(), fc.nat(2), fc.constantFrom(...pieces));
  const verdicts = { true: 0, false: 0 };
  const agrees = fc.property(fc.json({ maxDepth: 3 }), fc.array(edit, { maxLength: 2 }), (json, edits) => {
    const characters = [...json];
    for (const [at, removed, piece] of edits) characters.splice(at % (characters.length + 1), removed, piece);
    const text = characters.join("");
    let parses = false;
    try {
      parses = JSON.parse(text) !== null;
    } catch {}
    verdicts[parses]++;
    return isJsonValue(Buffer.from(text)) === parses;
  });
  fc.assert(agrees, seeded(10_000));
  expect(Math.min(verdicts.true, verdicts.false)).toBeGreaterThan(2000);
});

test.each([
  ["2026-01-01T00:00:00Z", 1767225600000],
  ["2026-01-01t00:00z", 1767225600000],
  ["2026-01-01 05:30:00+0530", 1767225600000],
  ["2025-12-31T19:00:00.123987-05", 1767225600123],
  ["2026-01-01", undefined],
  ["2026-01-01T00:00:00", undefined],
  ["2025-02-29T00:00:00Z", undefined],
  ["2026-01-01T00:00:00+25:00", undefined],
  ["1969-12-31T23:59:59Z", undefined],
])("the time %s is %s", (text, time) => expect(parseTime(text)).toBe(time));

describe("placement", () => {
  const sitesIn = (domains) => [...domains].map((domain, index) => ({ id: index + 1, domain, remote: domain === "R" }));
  const place = (sites, replicationFactor, count, firstPartition = 0, rotation = 0) =>
    placeReplicas(sites, { replicationFactor, count, firstPartition, rotation });
  const spread = (sites, ids) => {
    const counts = sites.map(({ id }) => ids.filter((other) => other === id).length);
    return Math.max(...counts) - Math.min(...counts);
  };

  test("leaders and replicas are even, in one step or two", () => {
    for (const domains of range(8, 1).flatMap((size) => ["a".repeat(size), "abcdefgh".slice(0, size)])) {
      const sites = sitesIn(domains);
      for (const factor of range(sites.length, 1)) {
        for (const count of range(20, 1)) {
          const placed = place(sites, factor, count, 0, count);
          expect(placed.every((ids) => new Set(ids).size === factor)).toBe(true);
          expect(
            spread(
              sites,
              placed.map(([leader]) => leader),
            ),
          ).toBeLessThanOrEqual(1);
          expect(spread(sites, placed.flat()), `${domains} ${factor} ${count}`).toBeLessThanOrEqual(1);
          expect(place(sites, factor, 1, count - 1, count)).toEqual(placed.slice(-1));
        }
      }
    }
  });

  test("a failed leader's partitions go to different brokers", () => {
    expect(place(sitesIn("aaa"), 3, 6)).toEqual([
      [1, 2, 3],
      [2, 3, 1],
      [3, 1, 2],
      [1, 3, 2],
      [2, 1, 3],
      [3, 2, 1],
    ]);
  });

  test("replicas cover the domains, and a remote broker comes last", () => {
    const sites = sitesIn("RaaabR");
    for (const ids of place(sites, 3, 24)) {
      expect(ids.map((id) => sites[id - 1].domain).join("")).toMatch(/^(ab|ba)R$/);
    }
    expect(place(sitesIn("RR"), 1, 2)).toEqual([[1], [2]]);
  });
});

describe("config", () => {
  test.each([
    ["retention.ms", " 1000 ", 1000],
    ["retention.ms", "9223372036854775807", Number.MAX_SAFE_INTEGER],
    ["cleanup.policy", ["delete", "compact"], "compact,delete"],
    ["compression.type", "ZSTD", "zstd"],
    ["message.timestamp.type", "logappendtime", "LogAppendTime"],
    ["auto.leader.rebalance.enable", "False", false],
  ])("%s=%j reads as %j", (name, given, value) => expect(resolveConfig({ [name]: given }, 3)[name]).toBe(value));

  test.each([
    ["retention.ms", ""],
    ["retention.ms", -2],
    ["retention.ms", 1.5],
    ["retention.ms", [1]],
    ["retention.ms", true],
    ["cleanup.policy", ""],
    ["unclean.leader.election.enable", 1],
    ["max.message.bytes", 3 * 1024 * 1024 + 1],
    ["toString", 1],
  ])("%s=%j is refused by name", (name, given) => expect(() => resolveConfig({ [name]: given }, 3)).toThrow(name));

  test("one replica needs only itself in sync", () => expect(resolveConfig({}, 1)["min.insync.replicas"]).toBe(1));
});

describe("payloads", () => {
  const record = (value, more = {}) => ({
    key: null,
    value: value === null ? null : Buffer.from(value),
    headers: [],
    ...more,
  });
  const payload = (value, now = 0) => payloadOfRecords(defaultConfig(3), [record(value)], now);

  test("only what is worth compressing is compressed", () => {
    const codecs = ["tiny", "text ".repeat(1000), randomBytes(5000)].map(
      (value) => splitBatches(payload(value).bytes)[0].codec,
    );
    expect(codecs).toEqual(["uncompressed", "zstd", "uncompressed"]);
  });

  test("a digest ignores the time of arrival, and nothing that the client sent", () => {
    expect(payload("a", 1).digest).toBe(payload("a", 2).digest);
    const requests = [
      [record("ab")],
      [record("a"), record("b")],
      [record("b", { key: Buffer.from("a") })],
      [record("ab", { timestamp: 0 })],
      [record("a", { headers: [{ key: "", value: Buffer.from("b") }] })],
      [record("a", { headers: [{ key: "b", value: null }] })],
      [record("")],
      [record(null)],
    ];
    expect(new Set(requests.map(digestOf)).size).toBe(requests.length);
  });
});

test("a filtered list gives every visible item, and no cursor names a hidden one", async () => {
  const visibleSets = fc.uniqueArray(fc.nat(2999), { maxLength: 12 });
  const holds = fc.asyncProperty(visibleSets, fc.integer({ min: 1, max: 20 }), async (visible, limit) => {
    const read = async ({ limit, cursor = "0" }) => {
      const to = Number(cursor) + limit;
      const items = visible.filter((item) => item >= Number(cursor) && item < to).toSorted((a, b) => a - b);
      return { items, nextCursor: to < 3000 ? String(to) : undefined };
    };
    const listed = [];
    let cursor: string | undefined;
    do {
      const page = await listVisible({ limit, cursor }, read);
      cursor = page.nextCursor;
      expect(page.items.length).toBeLessThanOrEqual(limit);
      if (cursor) expect(visible).toContain(Number(cursor));
      listed.push(...page.items);
    } while (cursor);
    expect(listed).toEqual(visible.toSorted((a, b) => a - b));
  });
  await fc.assert(holds, seeded(200));
});

test("a response has room for the largest record that the log takes", () => {
  expect(responseWeightMax).toBeGreaterThanOrEqual(limits.recordTextBytesMax);
});
