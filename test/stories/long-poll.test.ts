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

/** The fetch has passed over an aborted record and its marker when an election cuts both. */
async function cutDuring(log, waiting) {
  const p = await Producer.init(log);
  await log.run(x, shrink(C), p.send("aborted"), p.abort);
  const isPastFirstRead = after(at.headRead);
  return log.race(waiting, (call) => isPastFirstRead(call) && at.headRead(call), [electUncleanAmong(C)]);
}

for (const [name, waitAt] of Object.entries(ways)) {
  story(`a waiting fetch of ${name} is not refused for an offset that its reader has not reached`, {}, async (log) => {
    const { nextOffset, leaderEpoch } = await cutDuring(log, waitAt({ offset: 1, leaderEpoch: 0 }));
    assert.deepEqual([nextOffset, leaderEpoch], [3, 0]);

    const next = await log.run(refused(waitAt({ offset: nextOffset, leaderEpoch })));
    assert.deepEqual([next.code, next.divergedAt], ["LOG_TRUNCATED", 1]);
  });

  story(`a waiting fetch of ${name} does not move a reader that sends no epoch past a truncation`, {}, async (log) => {
    const { code, divergedAt } = await cutDuring(log, refused(waitAt({ offset: 1 })));
    assert.deepEqual([code, divergedAt], ["LOG_TRUNCATED", 1]);
  });
}
