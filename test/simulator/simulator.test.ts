import { createHash } from "node:crypto";
import { beforeAll, describe, expect, test } from "vitest";
import { planOfSeed, type SeedResult, simulate } from "./simulate.ts";

const quickSeeds = 40;

/** Fails with the command that replays the seed. */
function expectClean({ seed, failure }: SeedResult) {
  if (failure) throw new Error(`Replay with: npm run simulate -- --seed ${seed}`, { cause: failure });
}

describe(`the first ${quickSeeds} seeds`, () => {
  const results: SeedResult[] = [];
  beforeAll(async () => {
    for (let seed = 0; seed < quickSeeds; seed++) results.push(await simulate(seed));
  }, 600_000);

  test("keep every promise", () => {
    for (const result of results) expectClean(result);
  });

  // Requests are counted when they begin, so their number alone would hold even if the log refused them all.
  test("have records acknowledged and read during the faults", () => {
    const total = (event) => results.reduce((sum, { events }) => sum + (events.get(event) ?? 0), 0);
    expect(total("produce acknowledged during faults")).toBeGreaterThan(quickSeeds * 30);
    expect(total("records fetched during faults")).toBeGreaterThan(quickSeeds * 15);
  });

  test.each([
    "truncation",
    "unclean truncation",
    "reset after damage",
    "unknown outcome",
    "merge",
    "compaction",
    "epoch pruned",
    "stall measured",
    "pack collected",
    "entry with several tokens",
    "entry with no claim",
    "sequence retry recognised",
    "killed process",
    "queue drained in a batch",
    "upgrade",
  ])("reach the event: %s", (event) => {
    expect(results.some(({ events }) => events.has(event))).toBe(true);
  });
});

test.each([
  ["Kafka's transactions", (plan) => plan.transactions === "kafka", ["Kafka commit", "Kafka abort", "zombie"]],
  ["one-request transactions", (plan) => plan.transactions === "request", ["one-request commit", "zombie"]],
  ["a push handler's output", (plan) => plan.transactions === "push", ["handler returns records", "transaction index"]],
  ["a classic group", (plan) => plan.hasClassicGroup, ["classic member assigned", "classic commit"]],
])(
  "further seeds with %s keep every promise, and reach their events",
  { timeout: 600_000 },
  async (_, isWanted, events) => {
    const results: SeedResult[] = [];
    const missed = () => events.filter((event) => !results.some((result) => result.events.has(event)));
    for (let seed = quickSeeds; results.length < (missed().length > 0 ? 30 : 6); seed++) {
      if (isWanted(planOfSeed(seed))) results.push(await simulate(seed));
    }
    for (const result of results) expectClean(result);
    expect(missed()).toEqual([]);
  },
);

test("a seed replays exactly, whatever ran before it and whether or not it is traced", async () => {
  async function traced(seed: number) {
    const hash = createHash("sha256");
    const result = await simulate(seed, { trace: (line) => hash.update(line) });
    return { result, trace: hash.digest("hex") };
  }
  const seeds = [1, 2, 3];
  const first = [];
  for (const seed of seeds) first.push(await traced(seed));

  for (const [index, seed] of [...seeds.entries()].reverse()) {
    expect(await traced(seed)).toEqual(first[index]);
    expect(await simulate(seed)).toEqual(first[index].result);
  }
  expect(new Set(first.map(({ trace }) => trace)).size).toBe(seeds.length);
});
