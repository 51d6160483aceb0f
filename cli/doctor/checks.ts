// What the doctor tries, in order. Each check's advice is for a failure whose error code says nothing more exact.
import { setTimeout as sleep } from "node:timers/promises";
import { GroupConsumer } from "../../client/group-consumer.ts";
import { transact } from "../../client/transact.ts";
import { counted } from "../text.ts";
import { WrongAnswer } from "./finding.ts";
import type { ScratchTopic } from "./scratch-topic.ts";

export type Check = Readonly<{
  name: string;
  advice: string;
  /** The later checks would only fail for the same reason. */
  isVital?: boolean;
  /** May give its own time, where that says more than the whole check's, and a remark. */
  run(scratch: ScratchTopic): Promise<Readonly<{ ms?: number; detail?: string }> | undefined>;
}>;

const producesTimed = 5;
/** Long enough for the fetch to be waiting before the record is sent. */
const longPollLeadMs = 500;
/** If the doctor is killed, its records still go. */
const config = { "retention.ms": 3_600_000 };
/** Large enough for the client to compress, with characters that a text front would alter. */
const compressible = "Zürich 🪨 ".repeat(400);

async function timed(work: () => Promise<unknown>): Promise<number> {
  const began = performance.now();
  await work();
  return performance.now() - began;
}

/** Writes to every partition, runs `between`, and reads each replica by itself. */
async function readEveryReplica(scratch: ScratchTopic, between = async (_partition: number) => {}) {
  const { partitions } = await scratch.admin.describeTopic(scratch.name);
  for (const { partition, replicas } of partitions) {
    const { baseOffset } = await scratch.append(`for partition ${partition}`, {}, partition);
    await between(partition);
    for (const { broker: replica } of replicas)
      await scratch.expectAt(baseOffset, `for partition ${partition}`, { replica }, partition);
  }
  return { detail: counted(partitions.flatMap(({ replicas }) => replicas).length, "replica") };
}

export const checks: readonly Check[] = [
  {
    name: "reach the API",
    isVital: true,
    advice: "Check the URL. On AWS, read the API function's log.",
    run: async ({ admin }) => void (await admin.health()),
  },
  {
    name: "make a topic",
    isVital: true,
    advice: "The table or a broker's store refuses the API's function. Look for AccessDenied in its log.",
    async run({ admin, name }) {
      const ids = (await admin.listBrokers()).filter(({ state }) => state === "online").map(({ id }) => id);
      // Each broker leads one partition, so that every store is tried.
      const assignment = ids.map((_, first) => [...ids, ...ids].slice(first, first + Math.min(3, ids.length)));
      await admin.createTopic({ name, assignment, config });
      return { detail: `${name}, on ${counted(ids.length, "broker")}` };
    },
  },
  {
    name: "produce, acks=all",
    isVital: true,
    advice: 'A store is slow or down, or the account has too little Lambda concurrency. Run "cairnlog brokers list".',
    async run(scratch) {
      const times: number[] = [];
      while (times.length < producesTimed) times.push(await timed(() => scratch.append("all")));
      const detail = `the median of ${producesTimed}; the first took ${times[0]?.toFixed(0)} ms`;
      return { ms: times.toSorted((a, b) => a - b)[producesTimed >> 1], detail };
    },
  },
  {
    name: "fetch",
    advice: "The API's function can write to the stores but not read them. Check the buckets' policies and KMS key.",
    run: async (scratch) => void (await scratch.expectAt(0, "all")),
  },
  {
    name: "gzip",
    advice: 'Something in front of the API alters binary bodies. Remove it, or give the client compression: "none".',
    run: async (scratch) =>
      void (await scratch.expectAt((await scratch.append(compressible)).baseOffset, compressible)),
  },
  {
    name: "produce, acks=1",
    advice:
      "The followers did not copy the record, which is the controller's job. Check that its stream trigger is enabled, " +
      "and its Throttles and Errors. A new stack's trigger can take a few minutes to start.",
    async run(scratch) {
      const ms = await timed(() => scratch.append("one", { acks: 1 }));
      return { ms, detail: `readable ${(await timed(() => scratch.untilReadable("one"))).toFixed(0)} ms later` };
    },
  },
  {
    name: "produce, acks=0",
    advice:
      "The queue is not being drained. Check that the worker's SQS trigger is enabled, its Throttles, and its log.",
    async run(scratch) {
      const ms = await timed(() => scratch.append("zero", { acks: 0 }));
      return { ms, detail: `readable ${(await timed(() => scratch.untilReadable("zero"))).toFixed(0)} ms later` };
    },
  },
  {
    name: "long poll",
    advice: "A proxy cuts waiting requests short, or apiConcurrency leaves no function for a produce beside one.",
    async run(scratch) {
      const { nextOffset } = await scratch.fetch({ offset: "latest" });
      const [arrivedAt, sentAt] = await Promise.all([
        scratch.fetch({ offset: nextOffset, waitMs: 20_000 }).then(({ records }) => {
          if (records.length === 0) throw new WrongAnswer("the fetch ended without the record");
          return performance.now();
        }),
        sleep(longPollLeadMs).then(async () => {
          const began = performance.now();
          await scratch.append("awaited");
          return began;
        }),
      ]);
      return { ms: arrivedAt - sentAt, detail: "from the produce until the reader had it" };
    },
  },
  {
    name: "every replica",
    advice:
      "One broker's store refuses writes or reads. Run \"cairnlog brokers list\", and check that bucket's policy and KMS key.",
    run: (scratch) => readEveryReplica(scratch),
  },
  {
    name: "sealing",
    advice: "A replica could not write its segments. Read the logs of the API and of that broker's follower.",
    run: (scratch) =>
      readEveryReplica(scratch, async (partition) => {
        const { highWatermark, replicas } = await scratch.admin.maintain(scratch.name, partition);
        for (const { broker } of replicas) {
          const end = (await scratch.admin.listSegments(scratch.name, partition, broker)).at(-1)?.endOffset ?? 0;
          if (end < highWatermark) throw new WrongAnswer(`broker ${broker} sealed up to ${end} of ${highWatermark}`);
        }
      }),
  },
  {
    name: "a group",
    advice: "Groups live in the table. Check its throttling, and that the key has admin on the doctor's group.",
    async run({ transport, admin, name, signal }) {
      let read = 0;
      for await (const _record of new GroupConsumer(transport, {
        group: name,
        topics: [name],
        stopAtEnd: true,
        signal,
      }))
        read++;
      const { offsets } = await admin.describeGroup(name);
      if (read === 0 || offsets.some(({ lag }) => lag !== 0))
        throw new WrongAnswer("the group did not commit all that it read");
      return { detail: `read and committed ${counted(read, "record")}` };
    },
  },
  {
    name: "a transaction",
    advice:
      'A log that was just upgraded needs format 2: run "cairnlog upgrade". Otherwise see "cairnlog transactions list".',
    async run(scratch) {
      const { transport, name, signal } = scratch;
      const began = performance.now();
      const { partitions } = await transact(
        transport,
        { records: [{ topic: name, partition: 0, value: "committed" }] },
        { signal },
      );
      const ms = performance.now() - began;
      await scratch.expectAt(partitions[0]?.baseOffset ?? null, "committed");
      return { ms };
    },
  },
];
