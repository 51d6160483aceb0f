import { expect, test } from "vitest";
import { newHead } from "../../shared/protocol/head.ts";
import { checkHistory } from "./check/anomalies.ts";
import { TrueLog } from "./check/true-log.ts";

// Histories made by hand, to show that the checker can tell each anomaly from what is allowed.

const acked = (offset) => ({ kind: "acknowledged", offset, epoch: 0 });
const unknown = { kind: "unknown" };

/** Value `n` is sent at time `10 n`. A poll is a list of values by offset, `null` for one that is not shown. */
function checker({ outcomes, polls, acks = "all", cuts = [] }) {
  const log = new TrueLog(newHead({ topic: "t", topicId: "id", partition: 0 }, [1], {}, 0));
  log.cuts.push(...cuts);
  const sends = outcomes.map((outcome, serial) => ({
    producer: 0,
    log,
    values: [{ serial, key: "k", tombstone: false }],
    attempts: [{ acks, startedAt: 10 * serial, endedAt: 10 * serial + 1, outcome }],
  }));
  const fetches = polls.map((serials, index) => ({
    log,
    startedAt: 100 + index,
    from: 0,
    to: serials.length,
    records: serials.flatMap((serial, offset) => (serial === null ? [] : { serial, offset })),
    final: index === polls.length - 1,
  }));
  return () => checkHistory({ sends, polls: fetches }, log, false);
}

const [a, b] = [0, 1];
const ab = [a, b];

test.each([
  ["lost write", { outcomes: [acked(0), acked(1)], polls: [[null, b]] }],
  ["unseen", { outcomes: [acked(0), acked(1)], polls: [[a]] }],
  ["duplicate", { outcomes: [acked(0)], polls: [[a, a]] }],
  ["inconsistent offsets", { outcomes: [unknown, unknown], polls: [[a], [b]] }],
  ["aborted read", { outcomes: [{ kind: "refused" }], polls: [[a]] }],
  ["poll skip", { outcomes: [acked(0), acked(1)], polls: [[null, b], ab] }],
  ["nonmonotonic send", { outcomes: [acked(1), acked(0)], polls: [[b, a]] }],
  ["P5", { outcomes: [unknown, acked(1)], polls: [[null, b]] }],
])("%s is reported", (rule, history) => {
  expect(checker(history)).toThrow(expect.objectContaining({ rule }));
});

test("a send with an unknown outcome may appear or not", () => {
  expect(checker({ outcomes: [unknown, unknown], polls: [[b]] })).not.toThrow();
});

test("a clean cut excuses the loss of acks=1 only, and an unclean one of acks=all too", () => {
  const replaced = { outcomes: [acked(0), acked(0)], polls: [[b]] };
  const cut = { at: 5, offset: 0, epoch: 1, unclean: false };
  expect(checker({ ...replaced, acks: 1, cuts: [cut] })).not.toThrow();
  expect(checker({ ...replaced, cuts: [cut] })).toThrow("inconsistent offsets");
  expect(checker({ ...replaced, cuts: [{ ...cut, unclean: true }] })).not.toThrow();
});

test("a fetch that a truncation overtakes is checked against the log's start before it", () => {
  const log = new TrueLog(newHead({ topic: "t", topicId: "id", partition: 0 }, [1], {}, 0));
  log.cut({ at: 10, offset: 0, epoch: 1, unclean: true, startBefore: 2 });
  expect([log.highestStartSince(10), log.highestStartSince(11)]).toEqual([2, 0]);
});
