import assert from "node:assert/strict";
import { fetchPartitions } from "../../engine/leader/fetch-partitions.ts";
import { LogError } from "../../shared/errors.ts";
import { C, electUncleanAmong, fetch, minute, refused, shrink, x } from "./steps.ts";
import { at, story } from "./story.ts";
import { after, Producer } from "./transactional.ts";

const waitMs = 10_000;

const ways = {
  "one partition": (position) => fetch({ ...position, waitMs }),
  "many partitions": (position) => async (ctx, log) => {
    const partitions = [{ id: log.id, ...position, maxBytes: 1_000 }];
    const [result] = await fetchPartitions(ctx, {
      partitions,
      maxBytes: 1_000,
      minBytes: 1,
      waitMs,
      timeoutMs: minute,
    });
    if (result instanceof LogError) throw result;
    return result;
  },
};

for (const [name, waitAt] of Object.entries(ways)) {
  story(`a waiting fetch of ${name} is not refused for an offset that its reader has not reached`, {}, async (log) => {
    const p = await Producer.init(log);
    await log.run(x, shrink(C), p.send("aborted"), p.abort);

    // The fetch has passed over the aborted record and its marker when the election cuts both.
    const secondRead = after(at.headRead);
    const waiting = await log.pause(
      waitAt({ offset: 1, leaderEpoch: 0 }),
      (call) => secondRead(call) && at.headRead(call),
    );
    await log.run(electUncleanAmong(C));
    const { nextOffset, leaderEpoch } = await waiting.resume();
    assert.deepEqual([nextOffset, leaderEpoch], [3, 0]);

    const next = await log.run(refused(waitAt({ offset: nextOffset, leaderEpoch })));
    assert.deepEqual([next.code, next.divergedAt], ["LOG_TRUNCATED", 1]);
  });
}
