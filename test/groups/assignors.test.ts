import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { assignorNames, assignors } from "../../shared/protocol/groups/assignors.ts";

const membersOf = (wants) => Object.entries(wants).map(([id, topics]) => ({ id, topics: [...topics] }));
const unowned = (counts) => new Map(Object.entries(counts).map(([topic, count]) => [topic, Array(count).fill(null)]));

/** `x0 x1 / y0`: each member's partitions. */
function shown(wants, assignment) {
  const held = (id) =>
    [...assignment].flatMap(([topic, owners]) => owners.flatMap((o, at) => (o === id ? topic + at : [])));
  return Object.keys(wants)
    .map((id) => held(id).join(" "))
    .join(" / ");
}

describe("examples", () => {
  const same = { A: "xy", B: "xy" };
  const nested = { A: "x", B: "xy", C: "xyz" };
  const afterLeaving = { B: "xy", C: "xyz" };

  test.each([
    ["range", same, { x: 3, y: 3 }, "x0 x1 y0 y1 / x2 y2"],
    ["roundrobin", same, { x: 3, y: 3 }, "x0 x2 y1 / x1 y0 y2"],
    ["roundrobin", nested, { x: 1, y: 2, z: 3 }, "x0 / y0 / y1 z0 z1 z2"],
    ["sticky", nested, { x: 1, y: 2, z: 3 }, "x0 / y0 y1 / z0 z1 z2"],
    ["sticky", same, { x: 3, y: 3 }, "x0 x2 y1 / x1 y0 y2"],
    ["range", { A: "x", B: "x", C: "x" }, { x: 2 }, "x0 / x1 / "],
  ])("%s shares %j over %j", (name, wants, counts, expected) => {
    expect(shown(wants, assignors[name](membersOf(wants), unowned(counts)))).toBe(expected);
  });

  test.each([
    ["roundrobin", "x0 y1 / y0 z0 z1 z2"],
    ["sticky", "x0 y0 y1 / z0 z1 z2"],
  ])("%s after a member leaves", (name, expected) => {
    const before = assignors[name](membersOf(nested), unowned({ x: 1, y: 2, z: 3 }));
    expect(shown(afterLeaving, assignors[name](membersOf(afterLeaving), before))).toBe(expected);
  });
});

/** Members on any topics, and any earlier owners, departed and unsubscribed ones included. */
function groups(membersMax, partitionsMax) {
  const ids = [..."ABCDEFGH"].slice(0, membersMax);
  const owners = fc.array(fc.constantFrom(null, "gone", ...ids), { minLength: 1, maxLength: partitionsMax });
  const member = fc.record({ id: fc.constantFrom(...ids), topics: fc.subarray([..."xyz"], { minLength: 1 }) });
  const members = fc.uniqueArray(member, { selector: ({ id }) => id });
  const alike = members.map((list) => list.map(({ id }) => ({ id, topics: list[0].topics })));
  return fc.record({
    members: fc.oneof(members, members, alike),
    current: fc.tuple(owners, owners, owners).map((lists) => new Map(lists.map((list, at) => ["xyz"[at], list]))),
  });
}

const holds = (arbitrary, check) => fc.assert(fc.property(arbitrary, check), { seed: 5, numRuns: 200 });
const flat = (assignment) => [...assignment.values()].flat();
const loadOf = (owners, id) => owners.filter((owner) => owner === id).length;
const movesBetween = (before, after) => after.filter((owner, at) => owner !== before[at]).length;

describe.each(assignorNames)("%s", (name) => {
  test("gives every wanted partition to one of its subscribers, and no other to anyone", () => {
    holds(groups(8, 12), ({ members, current }) => {
      const assignment = assignors[name](members, current);
      for (const [topic, { length }] of current) {
        const subscribers = members.filter(({ topics }) => topics.includes(topic)).map(({ id }) => id);
        expect(assignment.get(topic)).toHaveLength(length);
        for (const owner of assignment.get(topic)) expect(subscribers.length ? subscribers : [null]).toContain(owner);
      }
    });
  });

  test("does not depend on the order of its input, and leaves its own answer alone", () => {
    holds(groups(8, 12), ({ members, current }) => {
      const assignment = assignors[name](members, current);
      expect(assignors[name](members.toReversed(), new Map([...current].reverse()))).toEqual(assignment);
      expect(assignors[name](members, assignment)).toEqual(assignment);
    });
  });
});

describe("sticky", () => {
  test("leaves no partition that could move to a subscriber holding two fewer", () => {
    holds(groups(8, 12), ({ members, current }) => {
      const assignment = assignors.sticky(members, current);
      const all = flat(assignment);
      for (const { id, topics } of members) {
        for (const owner of topics.flatMap((topic) => assignment.get(topic))) {
          expect(loadOf(all, owner)).toBeLessThan(loadOf(all, id) + 2);
        }
      }
    });
  });

  test("is as even, and then moves as little, as the best of every possible assignment", () => {
    holds(groups(3, 3), ({ members, current }) => {
      const choices = [...current].flatMap(([topic, owners]) => {
        const subscribers = members.filter(({ topics }) => topics.includes(topic)).map(({ id }) => id);
        return owners.map(() => (subscribers.length ? subscribers : [null]));
      });
      const possible = choices.reduce((starts, next) => starts.flatMap((s) => next.map((id) => [...s, id])), [[]]);
      const before = flat(current);
      const unevenness = (owners) => members.reduce((sum, { id }) => sum + loadOf(owners, id) ** 2, 0);
      const cost = (owners) => 100 * unevenness(owners) + movesBetween(before, owners);
      const least = possible.reduce((best, owners) => Math.min(best, cost(owners)), Infinity);
      expect(cost(flat(assignors.sticky(members, current)))).toBe(least);
    });
  });

  test("moves 10 of 1,000 partitions when the 100th member joins, and those 10 when it leaves", () => {
    const members = Array.from({ length: 100 }, (_, at) => ({ id: `m${at}`, topics: ["x"] }));
    const before = assignors.sticky(members.slice(1), unowned({ x: 1_000 }));
    const joined = assignors.sticky(members, before);
    expect(members.map(({ id }) => loadOf(flat(joined), id))).toEqual(Array(100).fill(10));
    expect(movesBetween(flat(before), flat(joined))).toBe(10);
    expect(movesBetween(flat(joined), flat(assignors.sticky(members.slice(1), joined)))).toBe(10);
  });
});
