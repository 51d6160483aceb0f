import type { Clock } from "../../clock.ts";
import type { Context } from "../../ports/context.ts";
import type { ByteRange, ObjectStore } from "../../ports/objects.ts";
import { packsFolder } from "./object-keys.ts";

type Wanted = Readonly<{ range: ByteRange; answer(bytes: Promise<Uint8Array | undefined>): void }>;

/** Reading this much in vain takes S3 about a fifth of what a second GET would. */
const gapBytesMax = 256 * 1024;

/** For one fetch of many partitions: ranged reads of a pack that begin at the same moment become one read. */
export function withJoinedReads(ctx: Context): Context {
  const brokers = [...ctx.brokers].map(([id, broker]) => {
    return [id, { ...broker, objects: joining(broker.objects, ctx.clock) }] as const;
  });
  return { ...ctx, brokers: new Map(brokers) };
}

function joining(store: ObjectStore, clock: Clock): ObjectStore {
  const waiting = new Map<string, Wanted[]>();

  function readAll(key: string): void {
    for (const run of runsOf(waiting.get(key) ?? [])) {
      const read = store.get(key, run.range);
      for (const { range, answer } of run.members) {
        answer(read.then((bytes) => bytes?.subarray(range.start - run.range.start, range.end - run.range.start)));
      }
    }
    waiting.delete(key);
  }

  return {
    get(key, range) {
      if (!range || !key.startsWith(packsFolder)) return store.get(key, range);
      const wanted = waiting.get(key) ?? [];
      if (wanted.length === 0) clock.after(0, () => readAll(key));
      waiting.set(key, wanted);
      return new Promise((answer) => wanted.push({ range, answer }));
    },
    put: (key, bytes) => store.put(key, bytes),
    list: (prefix, cursor) => store.list(prefix, cursor),
    listFolders: (prefix, cursor) => store.listFolders(prefix, cursor),
    delete: (keys) => store.delete(keys),
  };
}

function runsOf(wanted: readonly Wanted[]) {
  const runs: { range: ByteRange; members: Wanted[] }[] = [];
  for (const each of wanted.toSorted((a, b) => a.range.start - b.range.start)) {
    const run = runs.at(-1);
    if (run && each.range.start - run.range.end <= gapBytesMax) {
      run.range = { start: run.range.start, end: Math.max(run.range.end, each.range.end) };
      run.members.push(each);
    } else runs.push({ range: each.range, members: [each] });
  }
  return runs;
}
