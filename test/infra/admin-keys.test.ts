import { expect, test } from "vitest";
import {
  AdminKeys,
  knownKeyCacheMs,
  outageMsMax,
  previousKeyMs,
  unknownKeyCacheMs,
} from "../../functions/api/lambda/admin-keys.ts";
import { StoreError } from "../../shared/store-error.ts";

function secretHolding(key: string) {
  const secret = { now: 10 * previousKeyMs, reads: 0, down: false, stages: { AWSCURRENT: { key, createdAt: 0 } } };
  async function read(stage) {
    secret.reads++;
    if (secret.down) throw new StoreError("unknown", "no answer");
    return secret.stages[stage];
  }
  function rotate(next: string) {
    secret.stages = { AWSCURRENT: { key: next, createdAt: secret.now }, AWSPREVIOUS: secret.stages.AWSCURRENT };
  }
  return { secret, rotate, keys: new AdminKeys(read, { now: () => secret.now }) };
}

test("after a rotation both keys work, and a day later only the new one", async () => {
  const { secret, rotate, keys } = secretHolding("old");
  expect(await keys.accepts("old")).toBe(true);
  rotate("new\r\n");
  secret.now += unknownKeyCacheMs;
  expect([await keys.accepts("new"), await keys.accepts("old")]).toEqual([true, true]);
  secret.now += previousKeyMs;
  expect([await keys.accepts("old"), await keys.accepts("new")]).toEqual([false, true]);
});

test("a previous key stops working within a minute of losing its label", async () => {
  const { secret, rotate, keys } = secretHolding("leaked");
  rotate("new");
  expect(await keys.accepts("leaked")).toBe(true);
  secret.stages.AWSPREVIOUS = undefined;
  secret.now += knownKeyCacheMs;
  expect(await keys.accepts("leaked")).toBe(false);
});

test("many wrong keys cost one read", async () => {
  const { secret, keys } = secretHolding("right");
  for (const wrong of ["a", "b", "c"]) expect(await keys.accepts(wrong)).toBe(false);
  expect(secret.reads).toBe(1);
});

test("an empty secret opens nothing", async () => {
  expect(await secretHolding(" ").keys.accepts("")).toBe(false);
});

test("in an outage a known key works for a while, and an unknown one is not called wrong", async () => {
  const { secret, keys } = secretHolding("right");
  await keys.accepts("right");
  secret.down = true;
  secret.now += knownKeyCacheMs;
  expect(await keys.accepts("right")).toBe(true);
  await expect(keys.accepts("other")).rejects.toThrow(StoreError);
  secret.now += outageMsMax;
  await expect(keys.accepts("right")).rejects.toThrow(StoreError);
  secret.down = false;
  secret.now += unknownKeyCacheMs;
  expect(await keys.accepts("right")).toBe(true);
});
