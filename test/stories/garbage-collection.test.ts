import assert from "node:assert/strict";
import {
  A,
  B,
  C,
  catchUp,
  collect,
  electUncleanAmong,
  expand,
  fetch,
  floor,
  maintain,
  reconcile,
  reset,
  seal,
  spill,
  u,
  x,
} from "./steps.ts";
import { at, story } from "./story.ts";

story("a stalled collector does not delete from a replica's new copy", { guards: ["since"] }, async (log) => {
  await log.run(x, seal(C), floor);
  await log.race(collect, at.store("delete", C), [reset(C), catchUp(C), expand(C)]);
  await log.reads("x");
});

story("a copy that is stored but not yet recorded is kept", { guards: ["garbage: to logEnd"] }, async (log) => {
  await log.run(u, floor);
  await log.race(catchUp(B), at.headWrite, [collect]);
  await log.run(catchUp(C));
  await log.reads("u");
});

story("a collector leaves folders newer than its head alone", { guards: ["garbage: prefix epoch"] }, async (log) => {
  await log.run(x);
  await log.race(collect, at.store("list", C), [reset(C), catchUp(C), expand(C)]);
  await log.reads("x");
});

story("a collector leaves pages newer than its head alone", { guards: ["garbage: page epoch"] }, async (log) => {
  await log.run(x, maintain);
  await log.race(collect, at.pageQuery, [reset(B), electUncleanAmong(B), u, spill]);
  await log.run(reconcile);
  await log.reads("u");
});

story("a new copy does not depend on a page that is being deleted", { guards: ["segments first"] }, async (log) => {
  await log.run(x, spill, maintain);
  await log.race(collect, at.pageDelete, [reset(C), catchUp(C), expand(C)]);
  await log.reads("x");
});

story(
  "a fetch that garbage collection overtakes reads the segment instead",
  { guards: ["read again"] },
  async (log) => {
    await log.run(x);
    const { values } = await log.race(fetch(), at.store("get", A), [maintain, floor, collect]);
    assert.deepEqual(values, ["x"]);
  },
);
