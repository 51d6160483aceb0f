import fc from "fast-check";
import { expect, test } from "vitest";
import { endOf, epochAt, epochEnd, inEpochHistory, oldestEpochOfTail } from "../../shared/protocol/epoch-history.ts";
import { assignedTo, hasQuorum, isComplete, replicaOn } from "../../shared/protocol/head.ts";
import { settle } from "../../shared/protocol/settle.ts";
import { dropSpilled, progress, trim } from "../../shared/protocol/transitions.ts";
import { decodeHead, encodeHead } from "../../shared/store/table/head-item.ts";
import { defaultTuning } from "../../shared/tuning.ts";
import { append, change, endsOf, headOf } from "./heads.ts";

test("an append whose holders cover the ISR commits in that same write", () => {
  const head = append(headOf(), [1, 2, 3], 5);
  expect([endsOf(head), head.hw]).toEqual([[5, 5, 5], 5]);
});

test("a replica's end stops at the first entry it does not hold, and so does the high watermark", () => {
  const head = append(append(append(headOf(), [1, 2, 3], 2), [1, 2], 3), [1, 2, 3], 4);
  expect([endsOf(head), head.hw]).toEqual([[9, 9, 2], 2]);
  expect(settle(progress(0, 3, 5)(head)).hw).toBe(9);
});

test("the furthest live replica wins an election, and the log is cut at its end", () => {
  const before = append(append(append(headOf(), [1, 2, 3]), [1, 3]), [1]);
  const after = change(before, { kind: "elect", live: [2, 3], unclean: false });
  expect(after).toMatchObject({ leader: 3, leaderEpoch: 1, isr: [2, 3], logEnd: 2, hw: 1 });
  expect([epochEnd(after, 0), inEpochHistory(append(after, [3]), { epoch: 0, offset: 2 })]).toEqual([2, false]);
});

const broker = fc.integer({ min: 1, max: 4 });
const brokers = fc.shuffledSubarray([1, 2, 3, 4], { minLength: 1 });
const step = fc.oneof(
  {
    weight: 6,
    arbitrary: fc.record({ kind: fc.constant("append"), holders: brokers, count: fc.integer({ min: 1, max: 4 }) }),
  },
  { weight: 3, arbitrary: fc.record({ kind: fc.constant("progress"), broker }) },
  { weight: 2, arbitrary: fc.record({ kind: fc.constantFrom("spill", "trim", "retire") }) },
  { weight: 3, arbitrary: fc.record({ kind: fc.constantFrom("shrink", "expand", "prefer", "reset"), broker }) },
  { weight: 2, arbitrary: fc.record({ kind: fc.constant("elect"), live: brokers, unclean: fc.constant(false) }) },
  fc.record({ kind: fc.constant("reassign"), target: brokers }),
);

function take(head, next) {
  const plain = (transition) => settle(transition(head) ?? head);
  const lastToSpill = oldestEpochOfTail(head).at(-1);
  switch (next.kind) {
    case "append":
      return head.leader === null ? head : append(head, [...new Set([head.leader, ...next.holders])], next.count);
    case "progress":
      return plain(progress(head.leaderEpoch, next.broker, Math.max(...endsOf(head))));
    case "spill":
      return lastToSpill ? plain(dropSpilled(head.leaderEpoch, endOf(lastToSpill), defaultTuning)) : head;
    case "trim":
      return plain(trim(head.leaderEpoch, head.hw, head.hw));
    default:
      return change(head, next);
  }
}

function forEveryStep(unclean, check) {
  const property = fc.property(
    fc.integer({ min: 1, max: 3 }),
    fc.array(step, { maxLength: 60, size: "max" }),
    (minIsr, steps) => {
      steps.reduce((before, next) => {
        const after = take(before, next);
        check(before, after, next);
        return after;
      }, headOf({ minIsr, unclean }));
    },
  );
  fc.assert(property, { seed: 1, numRuns: 60 });
}

test("without unclean election, committed offsets keep their epoch and a complete replica", () => {
  forEveryStep(false, (before, after) => {
    expect(after.hw).toBeGreaterThanOrEqual(before.hw);
    if (before.hw > 0) expect(epochAt(after, before.hw - 1)).toBe(epochAt(before, before.hw - 1));
    const complete = after.replicas.filter((replica) => isComplete(after, replica));
    expect(complete.length).toBeGreaterThanOrEqual(after.hw > before.hw ? after.isr.length : 1);
    if (after.hw > before.hw) expect(hasQuorum(after)).toBe(true);
  });
});

test.each([false, true])("every head is well formed, with unclean election %s", (unclean) => {
  forEveryStep(unclean, (before, head, next) => {
    expect(head.tail.reduce((end, entry) => end + entry.count, head.tailStart)).toBe(head.logEnd);
    const offsets = [head.logStart, head.visibleStart, head.hw, head.logEnd];
    expect(offsets).toEqual(offsets.toSorted((a, b) => a - b));
    expect(head.isr.filter((member) => !isComplete(head, replicaOn(head, member)))).toEqual([]);
    if (head.leader !== null)
      expect([head.isr.includes(head.leader), replicaOn(head, head.leader).end]).toEqual([true, head.logEnd]);
    expect(new Set(assignedTo(head)).size).toBe(head.replicas.length);
    expect(head.epochs.at(-1).epoch).toBe(head.leaderEpoch);
    if (head.leader !== before.leader) expect(head.leaderEpoch).toBeGreaterThan(before.leaderEpoch);
    if (next.kind !== "elect") expect(head.logEnd).toBeGreaterThanOrEqual(before.logEnd);
  });
});

test("a head comes back from its item unchanged", () => {
  forEveryStep(true, (_, head) => expect(decodeHead(encodeHead(head))).toEqual(head));
});

test("an item in a later format is refused, not misread", () => {
  expect(() => decodeHead({ ...encodeHead(headOf()), f: 3 })).toThrow("is in format 3, and this release reads up to 2");
});
