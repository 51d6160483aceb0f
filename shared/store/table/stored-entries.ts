import { type Claim, tokenClaims } from "../../protocol/claims.ts";
import { type BrokerId, type Entry, isSingleRequest } from "../../protocol/head.ts";

// Entries and claims are billed by the kilobyte at every write of the head, hence the tuples.

type StoredClaim =
  | readonly [kind: "t", offsetDelta: number, count: number, token: string, digest: string]
  | readonly [
      kind: "s",
      offsetDelta: number,
      count: number,
      producerId: number,
      epoch: number,
      firstSequence: number,
      ...transaction: [] | [serial: number, firstOffset: number, deadline: number],
    ]
  | readonly [
      kind: "commit" | "abort",
      offsetDelta: number,
      count: number,
      producerId: number,
      epoch: number,
      serial: number,
      firstOffset: number | null,
    ];

/**
 * Format 1 ends after `holders`, and means one request's own object, whose token is in the head's list of tokens.
 * Format 2 has the rest, and an empty digest.
 */
export type StoredEntry = readonly [
  objectId: string,
  digest: string,
  count: number,
  bytes: number,
  time: number,
  maxTimestamp: number,
  holders: readonly BrokerId[],
  ...rest: [] | [position: number | null, claims: readonly StoredClaim[]],
];

/** Empty unless the entry has exactly one token. */
export function soleToken(entry: Entry): string {
  const [first, second] = tokenClaims(entry);
  return first && !second ? first.token : "";
}

export function encodeEntry(entry: Entry): StoredEntry {
  const { objectId, count, bytes, time, maxTimestamp, holders, position, claims } = entry;
  if (isSingleRequest(entry))
    return [objectId, tokenClaims(entry)[0]?.digest ?? "", count, bytes, time, maxTimestamp, holders];
  return [objectId, "", count, bytes, time, maxTimestamp, holders, position, claims.map(encodeClaim)];
}

/** A page keeps no tokens. */
export function decodeEntry(stored: StoredEntry, token = ""): Entry {
  const [objectId, digest, count, bytes, time, maxTimestamp, holders, position = null, listed] = stored;
  const claims = listed?.map(decodeClaim) ?? (token ? [decodeClaim(["t", 0, count, token, digest])] : []);
  return { objectId, position, claims, count, bytes, time, maxTimestamp, holders };
}

function encodeClaim(claim: Claim): StoredClaim {
  const { offsetDelta, count } = claim;
  if (claim.kind === "token") return ["t", offsetDelta, count, claim.token, claim.digest];
  const { producerId, producerEpoch } = claim;
  if (claim.kind === "marker")
    return [claim.outcome, offsetDelta, count, producerId, producerEpoch, claim.serial, claim.firstOffset];
  const sequence = ["s", offsetDelta, count, producerId, producerEpoch, claim.firstSequence] as const;
  const { transaction } = claim;
  return transaction ? [...sequence, transaction.serial, transaction.firstOffset, transaction.deadline] : sequence;
}

/** Each read of a head decodes every claim in its tail, and literals are several times as fast as spreads. */
function decodeClaim(stored: StoredClaim): Claim {
  const [, offsetDelta, count] = stored;
  if (stored[0] === "t") return { kind: "token", offsetDelta, count, token: stored[3], digest: stored[4] };
  const [, , , producerId, producerEpoch] = stored;
  if (stored[0] !== "s") {
    const [outcome, , , , , serial, firstOffset] = stored;
    return { kind: "marker", offsetDelta, count, producerId, producerEpoch, outcome, serial, firstOffset };
  }
  const sequence = {
    kind: "sequence",
    offsetDelta,
    count,
    producerId,
    producerEpoch,
    firstSequence: stored[5],
  } as const;
  if (stored.length === 6) return sequence;
  return { ...sequence, transaction: { serial: stored[6], firstOffset: stored[7], deadline: stored[8] } };
}
