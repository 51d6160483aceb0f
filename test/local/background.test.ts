import { beforeEach, describe, expect, test } from "vitest";
import { Jobs } from "../../local/background/jobs.ts";
import { startQueueWorker } from "../../local/background/queue-worker.ts";
import { StreamPump } from "../../local/background/stream-pump.ts";
import { Database } from "../../local/database.ts";
import { LmdbQueue } from "../../local/queue/lmdb-queue.ts";
import { reportingTable } from "../../server/reporting-table.ts";
import { StoreError } from "../../shared/store-error.ts";
import { memoryContext } from "../support/memory-context.ts";
import { removeFolder, scratchFolder } from "../support/scratch.ts";

const soon = (read) => expect.poll(read, { timeout: 60_000, interval: 10 });

test("a job that is asked for while it runs is run again with the latest input", async () => {
  const inputs = [];
  const run = async (input) => {
    if (inputs.push(input) === 1) for (const later of [2, 3]) jobs.request("job", later);
  };
  const jobs = new Jobs(memoryContext().ctx, { what: "A job", run, runningMax: 1, attemptsMax: 1, restMs: 0 });
  jobs.request("job", 1);
  await soon(() => inputs).toEqual([1, 3]);
});

describe("the stream's stand-in", () => {
  function pumping(handle, wrap = (port) => port) {
    const { ctx } = memoryContext();
    const seen = [];
    const pump = new StreamPump(ctx, async ({ before, after }) => {
      seen.push(`${after.pk}: ${before?.n} to ${after.n}`);
      await handle(after);
    });
    const table = reportingTable(wrap(ctx.table), ctx.clock, (key) => pump.changed(key));
    return { seen, write: (pk, n) => table.put({ pk, sk: "head", f: 1, n }) };
  }

  test("a slow item holds up no other, and its changes merge meanwhile", async () => {
    let release: () => void;
    const held = new Promise((resolve) => {
      release = resolve;
    });
    const { seen, write } = pumping(({ pk }) => pk === "slow" && held);
    await write("slow", 1);
    await soon(() => seen).toHaveLength(1);
    for (const n of [2, 3, 4]) await write("slow", n);
    await write("quick", 1);
    await soon(() => seen).toHaveLength(2);
    release();
    await soon(() => seen).toEqual(["slow: undefined to 1", "quick: undefined to 1", "slow: 1 to 4"]);
  });

  test("a change is handed over again after its handler fails", async () => {
    const { seen, write } = pumping(() => {
      if (seen.length < 3) throw new StoreError("unknown", "as staged");
    });
    await write("p", 1);
    await soon(() => seen).toEqual(Array(3).fill("p: undefined to 1"));
  });

  test("a write whose answer was lost is in the stream", async () => {
    const losing = (port) => ({
      put: (item) => port.put(item).then(() => Promise.reject(new StoreError("unknown", "lost"))),
    });
    const { seen, write } = pumping(() => {}, losing);
    await expect(write("p", 1)).rejects.toThrow("lost");
    await soon(() => seen).toEqual(["p: undefined to 1"]);
  });
});

describe("the queue's worker", () => {
  let folder: string;
  let database: Database;
  let queue: LmdbQueue;
  let stop = () => {};
  function open() {
    database = new Database(folder);
    queue = new LmdbQueue(database);
  }
  beforeEach(() => {
    folder = scratchFolder();
    open();
    return async () => {
      stop();
      await database.close();
      removeFolder(folder);
    };
  });
  const send = (group, body) => queue.send({ group, id: body, body });

  /** As the worker does: a failure takes the later messages with it. */
  const inOrder = (deliver) => async (messages) => {
    for (const [index, { body }] of messages.entries()) {
      try {
        deliver(body);
      } catch (error) {
        return new Map(messages.slice(index).map((message) => [message, error]));
      }
    }
    return new Map();
  };

  test("delivers what an earlier process queued before what is new", async () => {
    const bodies = Array.from({ length: 25 }, (_, n) => `${n}`);
    for (const body of bodies) await send("g", body);
    await database.close();
    open();
    await send("g", "new");
    const delivered = [];
    stop = startQueueWorker(
      memoryContext().ctx,
      queue,
      inOrder((body) => delivered.push(body)),
    );
    await soon(() => queue.oldest("g", 1)).toEqual([]);
    expect(delivered).toEqual([...bodies, "new"]);
  });

  test("a failing message blocks only its group, until it is dead-lettered; it can be sent again", async () => {
    const { ctx, skip, logs } = memoryContext();
    const delivered = [];
    let failures = 0;
    let isFixed = false;
    for (const body of ["before", "poison", "after"]) await send("a", body);
    stop = startQueueWorker(
      ctx,
      queue,
      inOrder((body) => {
        if (body === "poison" && !isFixed) throw new StoreError("refused", `failure ${++failures}`);
        delivered.push(body);
      }),
    );
    await soon(() => failures).toBeGreaterThan(2);
    await send("b", "elsewhere");
    await soon(() => delivered).toEqual(["before", "elsewhere"]);

    skip(15 * 60_000);
    await soon(() => delivered.at(-1)).toBe("after");
    expect([queue.countDeadLetters(), logs.at(-1).message]).toEqual([1, "Dead-lettered a queued request"]);

    isFixed = true;
    expect(await queue.redrive()).toBe(1);
    await soon(() => delivered).toEqual(["before", "elsewhere", "after", "poison"]);
    expect(queue.countDeadLetters()).toBe(0);
  });
});
