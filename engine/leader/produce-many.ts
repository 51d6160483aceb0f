import { mapLimited } from "../../shared/concurrency.ts";
import { LogError } from "../../shared/errors.ts";
import type { Context } from "../../shared/ports/context.ts";
import type { Head } from "../../shared/protocol/head.ts";
import { type ProduceOutcome, type ProduceRequest, refusalOf } from "../../shared/protocol/produce.ts";
import { newestFormat } from "../../shared/store/table/cluster-format.ts";
import { readHead, rememberedHead } from "../../shared/store/table/heads.ts";
import { StoreError } from "../../shared/store-error.ts";
import { Deadline, timedOut } from "../../shared/waiting.ts";
import { withNewestFormat } from "../isr/membership.ts";
import { type Packed, produce } from "./produce.ts";
import { startUploads } from "./upload.ts";

/** Each one holds a few sockets, and up to one follower function a replica. */
const partitionsAtOnce = 32;
const headsAtOnce = 128;
/** A partition whose head takes longer than this holds up no other, and is uploaded by itself. */
const headsWaitMs = 500;

/** Appends to several partitions, each at most once. They share packs, and each has an outcome of its own. */
export async function produceMany(ctx: Context, requests: readonly ProduceRequest[]): Promise<ProduceOutcome[]> {
  const { groupCommit } = ctx;
  if (groupCommit) return Promise.all(requests.map((request) => groupCommit.append(request)));
  const timed = requests.map((request) => ({ request, deadline: new Deadline(ctx.clock, request.timeoutMs) }));
  const packed = requests.length > 1 ? await startPacks(ctx, timed) : undefined;
  return mapLimited(timed, partitionsAtOnce, async ({ request, deadline }) => {
    if (deadline.passed) return neverTried(request);
    return produce(ctx, { ...request, timeoutMs: deadline.remainingMs }, packed?.get(request));
  });
}

async function startPacks(ctx: Context, timed: readonly Readonly<{ request: ProduceRequest; deadline: Deadline }>[]) {
  const waiting = new Deadline(
    ctx.clock,
    Math.min(headsWaitMs, ...timed.map(({ deadline }) => deadline.remainingMs / 4)),
  );
  const slices = await mapLimited(timed, headsAtOnce, async ({ request, deadline }) => {
    const head = waiting.passed ? undefined : await waiting.race(headToPackBy(ctx, request));
    if (!head || head === timedOut) return [];
    // Every pack goes to the whole ISR, since catching a follower up would cost a PUT for each slice.
    const followers = request.acks === "all" ? ("all" as const) : ("briefly" as const);
    return [{ request, head, bytes: request.payload.bytes, followers, deadline }];
  });
  const uploads = [...startUploads(ctx, slices.flat())];
  return new Map<ProduceRequest, Packed>(uploads.map(([{ request, head }, upload]) => [request, { head, upload }]));
}

/** Undefined for a partition that is unlikely to take the records. Its own attempt then finds out why. */
async function headToPackBy(ctx: Context, request: ProduceRequest): Promise<Head | undefined> {
  try {
    const head = await withNewestFormat(ctx, rememberedHead(ctx, request.id) ?? (await readHead(ctx, request.id)));
    const isReady = head.format >= newestFormat && head.leader !== null && !head.pending;
    return isReady && !refusalOf(head, { ...request, mayBeWritten: false }) ? head : undefined;
  } catch (error) {
    if (error instanceof LogError || error instanceof StoreError) return undefined;
    throw error;
  }
}

function neverTried({ timeoutMs }: ProduceRequest): ProduceOutcome {
  const detail = `The ${timeoutMs} ms of timeoutMs ran out before this partition's turn`;
  return { kind: "failed", error: new LogError("REQUEST_TIMED_OUT", detail, { written: "no" }) };
}
