import { LogError } from "../errors.ts";
import { type Marker, type Sequence, tokenClaims } from "./claims.ts";
import { type BrokerId, type Head, hasQuorum, type PartitionId, type PlacedEntry, type Position } from "./head.ts";

/** One request's records for one partition, checked and ready to store. */
export type Payload = Readonly<{
  /** One or more v2 batches, with offsets counted from 0. */
  bytes: Uint8Array;
  count: number;
  maxTimestamp: number;
  /** Of what the client sent, so a retry has the same one. */
  digest: string;
}>;

export type ProduceRequest = Readonly<{
  id: PartitionId;
  payload: Payload;
  acks: 1 | "all";
  /** From the idempotency key. */
  token?: string | undefined;
  /** Of an idempotent Kafka producer. Only group commit takes these. */
  sequence?: Sequence | undefined;
  /** The batch belongs to the open transaction of this name. With a serial, it may enter no other. */
  transaction?: Readonly<{ name: string; serial?: number }> | undefined;
  /** In the place of records. One that `heals` is for a transaction that its item has left behind. */
  marker?: (Marker & Readonly<{ heals?: boolean }>) | undefined;
  /** Requests with the same lane keep their order: if one must be sent again, so must the later ones. */
  lane?: object | undefined;
  expectedOffset?: number | undefined;
  timeoutMs: number;
}>;

export type Produced = Readonly<{
  kind: "written";
  baseOffset: number;
  count: number;
  leaderEpoch: number;
  duplicate: boolean;
}>;

export type ProduceOutcome = Produced | Readonly<{ kind: "failed"; error: LogError }>;

/** A marker that is no longer wanted is answered with this as its offset. */
export const notWritten = -1;

export function markerRequest(id: PartitionId, marker: ProduceRequest["marker"], timeoutMs: number): ProduceRequest {
  return {
    id,
    marker,
    payload: { bytes: new Uint8Array(), count: 1, maxTimestamp: -1, digest: "" },
    acks: "all",
    timeoutMs,
  };
}

/** Where the records of an earlier request went. */
export type Appended = Position & Readonly<{ count: number; digest: string }>;

export type TokenUse = Appended & Readonly<{ token: string; time: number }>;

/** Each token that the entry claims, and where its records are. */
export function tokensOf(entry: PlacedEntry): TokenUse[] {
  const { epoch, offset, time } = entry;
  return tokenClaims(entry).map(({ token, digest, offsetDelta, count }) => {
    return { token, digest, epoch, offset: offset + offsetDelta, count, time };
  });
}

/** What the log says about a request's token. An `expired` one is past the idempotence window, but still in the tail. */
export type TokenLookup = Readonly<{ kind: "found"; at: Appended } | { kind: "absent" | "expired" }>;

export type ProduceTerms = Readonly<{
  acks: 1 | "all";
  digest: string;
  expectedOffset?: number | undefined;
  /** An earlier append of this request may have landed. */
  mayBeWritten: boolean;
}>;

export type ProduceStep = Readonly<
  | { kind: "answer"; at: Appended }
  | { kind: "refuse"; error: LogError }
  | { kind: "elect" }
  /** No append can carry a token that is in the tail, so an expired one has to leave first. */
  | { kind: "spill" }
  | { kind: "waitForRoom" }
  | { kind: "append"; leader: BrokerId }
>;

/**
 * What a produce does next, given a head with no pending change. The token comes before every refusal, so that the
 * retry of a stored request is always told its offsets.
 */
export function decideProduce(
  head: Head,
  token: TokenLookup,
  terms: ProduceTerms,
  tailEntriesMax: number,
): ProduceStep {
  if (token.kind === "found") {
    if (token.at.digest !== terms.digest) return { kind: "refuse", error: keyReused(head, token.at) };
    return { kind: "answer", at: token.at };
  }
  if (head.leader === null) return { kind: "elect" };
  const error = refusalOf(head, terms);
  if (error) return { kind: "refuse", error };
  if (token.kind === "expired") return { kind: "spill" };
  return head.tail.length >= tailEntriesMax ? { kind: "waitForRoom" } : { kind: "append", leader: head.leader };
}

export function refusalOf(
  head: Head,
  { expectedOffset, acks, mayBeWritten }: Omit<ProduceTerms, "digest">,
): LogError | undefined {
  if (expectedOffset !== undefined && expectedOffset !== head.logEnd) {
    const detail = `the log ends at offset ${head.logEnd}, not at the expected ${expectedOffset}`;
    return new LogError("OFFSET_MISMATCH", detail, { logEndOffset: head.logEnd });
  }
  return acks === "all" && !hasQuorum(head) ? notEnoughReplicas(head, mayBeWritten) : undefined;
}

export function notEnoughReplicas(head: Head, afterAppend: boolean): LogError {
  const detail = `only ${head.isr.length} of ${head.replicas.length} replicas are in sync, and min.insync.replicas is ${head.settings.minIsr}`;
  return new LogError(afterAppend ? "NOT_ENOUGH_REPLICAS_AFTER_APPEND" : "NOT_ENOUGH_REPLICAS", detail);
}

export function keyReused({ id: { partition } }: Head, { offset: baseOffset }: Appended): LogError {
  const detail = `this key was used for other records, which went to offset ${baseOffset} of partition ${partition}`;
  return new LogError("IDEMPOTENCY_KEY_REUSED", detail, { partition, baseOffset });
}
