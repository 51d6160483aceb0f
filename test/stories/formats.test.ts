import assert from "node:assert/strict";
import { set } from "../../shared/ports/table.ts";
import { formats } from "../../shared/store/format.ts";
import { headKey, transition } from "../../shared/store/table/heads.ts";
import { refused, u, x } from "./steps.ts";
import { at, story } from "./story.ts";

story(
  "an append does not touch a head that a later release has taken over",
  { guards: ["append: format"] },
  async (log) => {
    const { table } = log.cluster;
    const paused = await log.pause(refused(x), at.append);
    // The checker cannot read such a head either.
    log.truth.deleted = true;
    table.update(headKey(log.id), [set("f", formats.head + 1)]);
    assert.equal((await paused.resume()).code, "STORAGE_ERROR");
    assert.equal(table.get(headKey(log.id)).z, 0);
  },
);

const bugs = {
  "records were committed without enough in-sync replicas": (head) => ({ ...head, hw: head.logEnd }),
  "the leader is not in the ISR": (head) => ({ ...head, isr: head.isr.slice(1) }),
  "the log was truncated without an election": (head) => ({ ...head, logEnd: 1, tail: head.tail.slice(0, 1) }),
};

for (const [detail, bug] of Object.entries(bugs)) {
  story(`a head in which ${detail} is never stored`, {}, async (log) => {
    await log.run(x, u);
    const before = log.head;
    const error = await log.run((ctx) => transition(ctx, before, bug).catch((thrown) => thrown));
    assert.match(error.message, new RegExp(detail));
    assert.equal(log.head, before);
  });
}
