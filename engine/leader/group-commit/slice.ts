import { markerBytes } from "../../../shared/kafka/transactions.ts";
import type { Context } from "../../../shared/ports/context.ts";
import { type Claim, claimBytes } from "../../../shared/protocol/claims.ts";
import { epochAt } from "../../../shared/protocol/epoch-history.ts";
import type { Entry, Head, Position } from "../../../shared/protocol/head.ts";
import { Judge, type JudgedLog, type Verdict } from "../../../shared/protocol/judge.ts";
import type { Stability } from "../../../shared/protocol/stability.ts";
import { newObjectId } from "../../../shared/store/objects/object-keys.ts";
import { readEntryAt, StaleHead } from "../../../shared/store/table/pages.ts";
import { type Copies, holdersOf, type Upload } from "../upload.ts";
import type { PendingBatch } from "./pending-batch.ts";

/** The batches of one partition that share an upload, and become one entry. */
export type Slice = {
  readonly batches: readonly PendingBatch[];
  readonly upload: Upload;
  /** Set once the upload has ended. */
  copies?: Copies;
  /** The stores that failed have been dealt with. */
  isStored?: boolean;
  /** It holds a batch that failed along with an earlier one of its lane, which is not in it. */
  wouldOvertake?: boolean;
  /** Set while an append of it may have landed, or may yet. It is then at this position, or nowhere. */
  sent?: Readonly<{ at: Position; entry: Entry; basis: Head; stability: Stability | undefined }>;
};

/** Beyond this, an entry would make each write of the head dear, and batches wait for the next pack. */
const claimBytesMax = 32 * 1024;

/** How many of `batches`, from the first, one slice can hold. */
export function countThatFit(batches: readonly PendingBatch[], bytesMax: number): number {
  let [bytes, claims] = [0, 0];
  const firstOver = batches.findIndex((batch, index) => {
    const { sequence, token, marker } = batch.request;
    bytes += batch.bytes;
    if (marker || sequence || token !== undefined)
      claims += claimBytes({ kind: marker ? "marker" : sequence ? "sequence" : "token" });
    return index > 0 && (bytes > bytesMax || claims > claimBytesMax);
  });
  return firstOver < 0 ? batches.length : firstOver;
}

/** Markers have no object to upload, and every replica holds them. The id only tells their entry from another. */
export function markerSlice(ctx: Context, head: Head, batches: readonly PendingBatch[]): Slice {
  const copies: Copies = new Map(head.replicas.map(({ broker }) => [broker, { kind: "stored" }]));
  const place = { objectId: newObjectId(ctx, head), position: null, epoch: head.leaderEpoch, time: ctx.clock.now() };
  return {
    batches,
    copies,
    isStored: true,
    upload: { ...place, copies: Promise.resolve(copies), allButOne: undefined },
  };
}

/**
 * Markers go ahead of all that is waiting, so each is judged against the log alone, as its append will judge it. Only
 * one of a producer's goes at a time, since it changes the verdict on the next.
 */
export function verdictOnMarker(batch: PendingBatch, log: JudgedLog, ahead: readonly PendingBatch[]): Verdict {
  const isSameProducer = ({ request }: PendingBatch) => request.marker?.producerId === batch.request.marker?.producerId;
  return ahead.some(isSameProducer) ? { kind: "undecided" } : new Judge(log).judge(batch.request, batch);
}

export const hasMarkers = ({ batches }: Slice): boolean => batches[0]?.request.marker !== undefined;

export function entryOf({ batches, upload, copies = new Map() }: Slice, claims: readonly Claim[]): Entry {
  const payloads = batches.map(({ request: { marker, payload } }) =>
    marker
      ? { count: 1, length: markerBytes, maxTimestamp: upload.time }
      : { count: payload.count, length: payload.bytes.length, maxTimestamp: payload.maxTimestamp },
  );
  return {
    objectId: upload.objectId,
    position: upload.position,
    count: payloads.reduce((sum, { count }) => sum + count, 0),
    bytes: payloads.reduce((sum, { length }) => sum + length, 0),
    time: upload.time,
    maxTimestamp: payloads.reduce((latest, { maxTimestamp }) => Math.max(latest, maxTimestamp), -1),
    holders: holdersOf(copies),
    claims,
  };
}

/**
 * What became of an append whose answer was lost, given a head that has moved on from its position. The object id
 * tells, where judging the batches again would not: one with no claim would look new.
 */
export async function fateOf(ctx: Context, head: Head, at: Position, objectId: string) {
  const epoch = epochAt(head, at.offset);
  if (at.offset >= head.logEnd || (epoch !== undefined && epoch !== at.epoch)) return "absent";
  try {
    return (await readEntryAt(ctx, head, at.offset))?.objectId === objectId ? "appended" : "absent";
  } catch (error) {
    if (error instanceof StaleHead) return "unknown";
    throw error;
  }
}
