import assert from "node:assert/strict";
import { runTask } from "../../engine/controller/tasks.ts";
import { withGroupCommit } from "../../engine/leader/group-commit/group-commit.ts";
import type { Task } from "../../shared/ports/services.ts";
import { markerRequest } from "../../shared/protocol/produce.ts";
import { ending, type ProducerIdentity } from "../../shared/protocol/transaction.ts";
import { reviseTransaction } from "../../shared/store/table/transactions.ts";
import { always } from "../simulator/kernel/pause.ts";
import { Process, sequence } from "./process.ts";
import { B, catchUp, electB, fetch, minute, refused, type Step, u, v, wait, x, y } from "./steps.ts";
import { at, story } from "./story.ts";
import { after, check, itemRead, itemWrite, Producer, sweep, whole } from "./transactional.ts";

/** The abort is decided, and its marker is still to be written. */
const decideAbort = (producerId: number) => (ctx) =>
  reviseTransaction(ctx, producerId, (open) => open && ending(open, "abort"));

/** Appends the marker of the producer's first transaction, and leaves the followers behind. */
function abortWithoutWaiting({ producerId, epoch: producerEpoch }: ProducerIdentity): Step<unknown> {
  return async (ctx, { id }) => {
    await decideAbort(producerId)(ctx);
    const request = markerRequest(id, { producerId, producerEpoch, serial: 1, outcome: "abort" }, minute);
    await withGroupCommit(ctx, (appender) => appender.append({ ...request, acks: 1 }));
  };
}

story(
  "a first batch that its transaction's end overtakes does not enter the log",
  { guards: ["transaction: opening", "transaction: recheck", "marker: every partition", "judged: same end"] },
  async (log) => {
    const p = await Producer.init(log);

    await log.run(p.add());
    const late = await log.race(refused(p.write("late")), at.append, [p.abort]);
    assert.equal(late.code, "INVALID_TXN_STATE");
    await log.run(x);
    await log.reads("x");
  },
);

story(
  "a batch does not trust an item that is older than its head",
  { guards: ["transaction: head first"] },
  async (log) => {
    const p = await Producer.init(log);

    await log.run(p.add());
    await log.race(refused(p.write("late")), after(itemRead), [p.abort]);
    await log.run(x);
    await log.reads("x");
  },
);

story(
  "a batch for a partition that was not added is refused, since no marker would follow it",
  { guards: ["transaction: added"] },
  async (log) => {
    const p = await Producer.init(log);

    await log.run(p.open, refused(p.write("stray")), p.commit, x);
    await log.reads("x");
  },
);

story(
  "adding a partition waits for the last transaction's marker, so the next batch is not aborted",
  {},
  async (log) => {
    const p = await Producer.init(log);

    await log.run(p.send("a"), decideAbort(p.identity.producerId), p.send("b"), p.commit);
    await log.reads("b");
  },
);

story("a batch for a partition that was not added joins a transaction that still lacks its marker", {}, async (log) => {
  const p = await Producer.init(log);

  await log.run(p.send("a"), decideAbort(p.identity.producerId), p.write("stray"), p.send("b"), p.commit);
  await log.reads("b");
});

story(
  "a commit is not complete while a clean election could remove its marker",
  { guards: ["marker: committed"] },
  async (log) => {
    const p = await Producer.init(log);

    await log.run(p.send("a"), u, p.commit, electB);
    assert.equal((await log.run(fetch())).values[0], "a");
  },
);

story(
  "a stalled marker does not end the producer's next transaction",
  { guards: ["marker: still ending"] },
  async (log) => {
    const p = await Producer.init(log);

    await log.run(p.send("a"));
    await log.race(p.commit, at.append, [p.commit, p.send("b")]);
    await log.run(p.abort);
    await log.reads("a");
  },
);

story(
  "a stalled finisher does not complete the producer's next transaction",
  { guards: ["finish: same serial"] },
  async (log) => {
    const p = await Producer.init(log);

    await log.run(p.send("a"));
    await log.race(p.commit, after(at.append), [p.commit, p.send("b")]);
    await log.run(p.commit);
    await log.reads("a", "b");
  },
);

story(
  "a stalled commit does not commit the producer's next transaction",
  { guards: ["end: same serial"] },
  async (log) => {
    const p = await Producer.init(log);

    await log.run(p.send("a"));
    await log.race(refused(p.commit), itemWrite, [p.commit, p.send("b")]);
    await log.run(p.abort);
    await log.reads("a");
  },
);

story(
  "a stalled request to add a partition opens no transaction after its own",
  { guards: ["add: same serial"] },
  async (log) => {
    const p = await Producer.init(log);

    await log.race(refused(p.add()), itemWrite, [p.send("a"), p.commit]);
    await log.run(refused(p.write("stray")));
  },
);

story(
  "KAFKA-17754: a commit whose connection has closed does not commit the next transaction",
  { guards: ["end: connection closed"] },
  async (log) => {
    const p = await Producer.init(log);

    const socket = new AbortController();
    await log.run(p.send("a"));
    await log.race(refused(p.end("commit", socket.signal)), itemRead, [() => socket.abort(), p.commit, p.send("b")]);
    await log.run(p.abort);
    await log.reads("a");
  },
);

story(
  "a producer whose transaction has timed out cannot commit the rest of it",
  { guards: ["sweep: overdue", "abort: new epoch"] },
  async (log) => {
    const p = await Producer.init(log);

    await log.run(p.send("first half"), x, wait(2 * minute), sweep);
    await log.reads("x");
    await log.run(refused(p.send("second half")));
  },
);

story("a reader that an overdue transaction holds up has it aborted", { guards: ["fetch: held up"] }, async (log) => {
  const p = await Producer.init(log);

  const tasks: Task[] = [];
  await log.run(p.send("a"), x, wait(2 * minute));
  log.cluster.onTask = (task) => tasks.push(task);
  await log.reads();
  for (const task of tasks.splice(0)) await log.run((ctx) => runTask(ctx, task));
  await log.reads("x");
});

story(
  "while one partition takes no marker, the others get only one",
  { guards: ["finish: progress"], neighbour: true },
  async (log) => {
    const p = await Producer.init(log);

    const { id } = log.neighbour;
    await log.run(p.send("a"), p.send("b", { id }));
    const cure = always(log.cluster, (call) => at.append(call) && call.key.includes(id.topicId), {
      kind: "fail",
      failure: "refused",
    });
    await log.run(p.commit, p.commit, p.commit);
    assert.equal(log.head.logEnd, 2);
    cure();
    await log.run(sweep);
    assert.deepEqual((await log.run(fetch({ id }))).values, ["b"]);
  },
);

story(
  "an aborted record stays hidden until its marker is committed, and after an election removes that",
  { guards: ["stable: marker committed", "truncate: reopens"] },
  async (log) => {
    const p = await Producer.init(log);

    await log.run(p.send("a"), u);
    const aborting = await log.pause(p.abort, after(at.append));
    await log.reads();
    await log.run(electB, x);
    await log.reads();
    await aborting.resume();
    await log.reads("x");
  },
);

story(
  "markers that an election keeps still hold readers back until they are committed",
  { guards: ["truncate: merged markers"] },
  async (log) => {
    const producers = [];
    for (let count = 0; count < 17; count++) producers.push(await Producer.init(log, `p${count}`));
    for (const each of producers) await log.run(each.send("aborted"));
    await log.run(u);
    for (const [index, { identity }] of producers.entries()) {
      if (index === 16) await log.run(catchUp(B), v);
      await log.run(abortWithoutWaiting(identity));
    }
    await log.run(electB, check);
    await log.reads("u");
  },
);

story(
  "a fetch stops at an open transaction that shares an entry with other records",
  { guards: ["fetch: inside an entry"] },
  async (log) => {
    const p = await Producer.init(log);

    const process = new Process(log);
    await log.run(p.add());
    await log.answers(process.begin("plain"), process.begin("open", p.termsFor()));
    assert.equal(log.head.tail.length, 1);
    await log.reads("plain");
  },
);

story(
  "a fetch finds an abort that lies past its last record, and shows no marker",
  { guards: ["fetch: reads on", "fetch: no markers"] },
  async (log) => {
    const p = await Producer.init(log);

    await log.run(p.send("a"), x, y, p.abort);
    assert.deepEqual((await log.run(fetch({ maxRecords: 1 }))).values, ["x"]);
    await log.reads("x", "y");
  },
);

story(
  "one-request transactions and open ones evict no producer that is still needed",
  { guards: ["producers: one request", "producers: open kept"], tuning: { producersMax: 1 } },
  async (log) => {
    const p = await Producer.init(log);

    const process = new Process(log);
    await process.send("a", sequence(0));
    await log.run(whole("key", "b"));
    assert.equal(await process.send("a", sequence(0)), 0);
    const c = p.send("c");
    await log.run(c);
    await process.send("d", sequence(1));
    await log.run(c, p.commit);
    await log.reads("a", "b", "c", "d");
  },
);
