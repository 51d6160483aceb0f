import { newHead } from "../../shared/protocol/head.ts";
import { applyPending } from "../../shared/protocol/membership.ts";
import { settle } from "../../shared/protocol/settle.ts";

export const id = { topic: "orders", topicId: "t1", partition: 0 };

export function headOf(settings = {}, assigned = [1, 2, 3]) {
  return newHead(
    id,
    assigned,
    { topicVersion: 1, minIsr: 2, unclean: false, autoPrefer: true, lagMsMax: 10_000, ...settings },
    0,
  );
}

/** What the table does with an append, and then what every reader does. */
export function append(head, holders, count = 1) {
  const name = `${head.leaderEpoch}x${head.logEnd}`;
  const entry = {
    objectId: name,
    position: null,
    claims: [{ kind: "token", offsetDelta: 0, count, token: name, digest: "d" }],
    count,
    bytes: 70,
    time: 1,
    maxTimestamp: 1,
    holders,
  };
  return settle({ ...head, logEnd: head.logEnd + count, tail: [...head.tail, entry] });
}

export const change = (head, made) =>
  settle(applyPending({ ...head, pending: { change: made, reason: "test", time: 1 } }, 1));

export const endsOf = (head) => head.replicas.map((replica) => replica.end);

export function segmentOf(baseOffset, endOffset, rest = {}) {
  const name = `s${baseOffset}x${endOffset}`;
  const records = endOffset - baseOffset;
  return {
    id: name,
    origin: name,
    baseOffset,
    endOffset,
    records,
    bytes: records * 100,
    indexCrc: 0,
    timeIndexCrc: 0,
    epochs: [[0, baseOffset]],
    firstTimestamp: 1_000,
    maxTimestamp: 1_000,
    appendedAt: 1_000,
    cleanedTo: baseOffset,
    deleteHorizon: null,
    ...rest,
  };
}
