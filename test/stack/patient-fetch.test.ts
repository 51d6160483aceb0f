import { expect, test, vi } from "vitest";
import { patientFetch } from "./patient-fetch.ts";

vi.spyOn(console, "warn").mockImplementation(() => {});

const timeout = { code: "REQUEST_TIMED_OUT", detail: "too slow", written: "maybe" };

/** Answers 503 with each of `problems`, and then 200. */
function answering(problems: object[], retriesMax: number) {
  const plain = async () => (problems.length > 0 ? Response.json(problems.shift(), { status: 503 }) : new Response());
  const { fetch, checkBudget } = patientFetch(plain, retriesMax, () => {});
  return { checkBudget, status: async (init?: RequestInit) => (await fetch("/", init)).status };
}

test("retries are counted across requests, and one past the budget fails the run", async () => {
  const problems = [timeout, timeout];
  const { status, checkBudget } = answering(problems, 2);
  expect(await status()).toBe(200);
  expect(checkBudget()).toContain("2, of 2 allowed");
  problems.push(timeout);
  expect(await status()).toBe(503);
  expect(checkBudget).toThrow("3, of 2 allowed. The first: too slow");
});

test("one request is tried five times at most", async () => {
  const { status, checkBudget } = answering(Array(5).fill(timeout), 100);
  expect(await status()).toBe(503);
  expect(checkBudget()).toContain("4, of 100");
});

test.each([
  ["a write that may have happened", timeout, { method: "POST" }, 503],
  ["a write with an idempotency key", timeout, { method: "POST", headers: { "Idempotency-Key": "k" } }, 200],
  ["a write that did not happen", { ...timeout, written: "no" }, { method: "POST" }, 200],
  ["another failure", { code: "NOT_ENOUGH_REPLICAS", detail: "one replica" }, {}, 503],
])("%s is asked again only if that is safe", async (_, problem, init, expected) => {
  expect(await answering([problem], 1).status(init)).toBe(expected);
});
