import assert from "node:assert/strict";
import { deleteTopic } from "../../engine/admin/topics.ts";
import { gate, nth, once } from "../simulator/kernel/pause.ts";
import {
  B,
  C,
  catchUp,
  collect,
  electB,
  floor,
  floorAhead,
  leaveAAlone,
  minute,
  produce,
  refused,
  shrink,
  spill,
  u,
  wait,
  x,
  y,
} from "./steps.ts";
import { at, story } from "./story.ts";

story(
  "a batch stored for a deposed leader is stored again for the new one",
  { guards: ["append: epoch"] },
  async (log) => {
    const { leaderEpoch } = await log.race(u, at.append, [electB]);
    assert.equal(leaderEpoch, 1);
    await log.run(catchUp(C));
    await log.reads("u");
  },
);

story("a membership change does not erase a concurrent append", { guards: ["append: no pending"] }, async (log) => {
  const producing = await log.pause(x, at.append);
  const shrinking = await log.pause(shrink(C), at.apply);
  await producing.resume();
  await shrinking.resume();
  await log.reads("x");
});

story("a request that its retry overtakes is written once", { guards: ["append: tokens"] }, async (log) => {
  assert.equal((await log.race(x, at.append, [x])).duplicate, true);
  await log.reads("x");
});

story(
  "an overtaken request is written once though its retry has left the tail",
  { guards: ["append: L"] },
  async (log) => {
    await log.race(x, at.append, [x, spill]);
    await log.reads("x");
  },
);

story("an upload that was collected does not enter the log", { guards: ["append: floor"] }, async (log) => {
  await log.race(x, at.append, [floor, collect]);
  await log.reads("x");
});

story("a request looks for its token again after a cut", { guards: ["fresh L per epoch"] }, async (log) => {
  await log.run(u);
  await log.race(x, at.append, [electB, x, spill]);
  await log.reads("x");
});

story("a collector with a fast clock does not stop appends", { guards: ["ids above floor"] }, async (log) => {
  await log.run(floorAhead(60 * minute), x);
  await log.reads("x");
});

story("a retry finds a token that is spilled while it looks", { guards: ["head, then item"] }, async (log) => {
  await log.run(x);
  await log.race(x, at.headRead, [spill]);
  await log.reads("x");
});

story(
  "the retry of a truncated batch is not given another batch's offset",
  { guards: ["item: epoch history"] },
  async (log) => {
    await log.run(u, spill, electB, x);
    assert.equal((await log.run(u)).baseOffset, 1);
    await log.run(catchUp(C));
    await log.reads("x", "u");
  },
);

story("a stalled spill does not hide where a retry went", { guards: ["item epoch"] }, async (log) => {
  await log.run(u);
  await log.race(spill, at.tokenWrite, [electB, u, spill]);
  await log.run(u, catchUp(C));
  await log.reads("u");
});

story("a token can be found at every moment of a spill", { guards: ["items before removal"] }, async (log) => {
  await log.run(x);
  await log.race(spill, at.tokenWrite, [x]);
  await log.reads("x");
});

story("a retry with acks=all waits for the first attempt to commit", { guards: ["hits wait"] }, async (log) => {
  await log.run(u, produce("u"));
  await log.reads("u");
});

story(
  "a batch that is truncated while its request waits is written again",
  { guards: ["answer: epoch history"] },
  async (log) => {
    await log.run(u);
    const { baseOffset } = await log.race(produce("u"), at.store("put", B), [electB, x]);
    assert.equal(baseOffset, 1);
    await log.reads("x", "u");
  },
);

story(
  "the retry of a stored batch is not refused for its expected offset",
  { guards: ["lookup before refusal"] },
  async (log) => {
    const first = produce("x", { expectedOffset: 0 });
    assert.equal((await log.run(first, first)).duplicate, true);
    await log.reads("x");
  },
);

story("a refusal says maybe while an append may still land", { guards: ["unknown stays unknown"] }, async (log) => {
  const network = gate();
  const sending = await log.pause(refused(x), at.append);
  void once(log.cluster, at.append, { kind: "landLate", until: network.until });
  const retrying = await sending.resumeUntil(at.headRead);
  await log.run(...leaveAAlone);
  const answer = await retrying.resume();
  network.open();
  await log.run(wait(10));
  assert.equal(log.head.logEnd, 1);
  assert.equal(answer.written, "maybe");
});

story(
  "nothing is appended once a request has answered written: no",
  { guards: ["no append after no"] },
  async (log) => {
    const network = gate();
    // The second look comes after the upload, so only the append is left to do.
    void once(log.cluster, nth(2, at.headRead), { kind: "delayReply", until: network.until });
    const answer = await log.run(refused(produce("x", { timeoutMs: 100 })));
    assert.deepEqual(answer, { code: "REQUEST_TIMED_OUT", written: "no" });
    network.open();
    await log.run(wait(minute));
    await log.reads();
  },
);

story(
  "a re-created topic does not answer with the offsets of the earlier topic of that name",
  { guards: ["topic id"] },
  async (log) => {
    await log.run(x, spill, (ctx) => deleteTopic(ctx, "t"));
    await log.create();
    await log.run(y, x);
    await log.reads("y", "x");
  },
);
