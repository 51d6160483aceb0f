import { type Head, hasQuorum, type Replica } from "./head.ts";

/**
 * Derives what appends imply but do not write: each replica's end, and the high watermark. So an append whose holders
 * cover the ISR commits in that one write. Every other function of the protocol takes a settled head.
 */
export function settle(head: Head): Head {
  const replicas = head.replicas.map((replica) => advanceOverTail(head, replica));
  if (!hasQuorum(head)) return { ...head, replicas };
  let leastEnd = head.logEnd;
  for (const replica of replicas) {
    if (head.isr.includes(replica.broker)) leastEnd = Math.min(leastEnd, replica.end);
  }
  return { ...head, replicas, hw: Math.max(head.hw, leastEnd) };
}

function advanceOverTail(head: Head, replica: Replica): Replica {
  let { end } = replica;
  let offset = head.tailStart;
  for (const entry of head.tail) {
    if (offset === end && entry.holders.includes(replica.broker)) end += entry.count;
    offset += entry.count;
  }
  return end === replica.end ? replica : { ...replica, end };
}
