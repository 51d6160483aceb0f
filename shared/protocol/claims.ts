/** The offsets that a claim covers, counted from its entry's first. */
type Span = Readonly<{ offsetDelta: number; count: number }>;

/** An HTTP request. The token is the same in each retry, and the digest tells a retry from a reused key. */
export type TokenClaim = Span & Readonly<{ kind: "token"; token: string; digest: string }>;

/** The producer's fields of a Kafka batch. */
export type Sequence = Readonly<{ producerId: number; producerEpoch: number; firstSequence: number }>;

/** The batch of a transaction that was sent in one request. It is never retried, so it has no sequence to check. */
export const noSequence = -1;

/** Every batch of a transaction repeats this, so that its state can be folded from any entry on. */
export type TransactionRef = Readonly<{ serial: number; firstOffset: number; deadline: number }>;

export type SequenceClaim = Span & Sequence & Readonly<{ kind: "sequence"; transaction?: TransactionRef }>;

export type Outcome = "commit" | "abort";

export type Marker = Readonly<{ producerId: number; producerEpoch: number; serial: number; outcome: Outcome }>;

/** `firstOffset` is where the transaction that it ends began in this partition, or null if none was open. */
export type MarkerClaim = Span & Marker & Readonly<{ kind: "marker"; firstOffset: number | null }>;

/** Says whose records an entry holds, so that a retry can be recognised. Records that nobody can retry need none. */
export type Claim = TokenClaim | SequenceClaim | MarkerClaim;

type WithClaims = Readonly<{ claims: readonly Claim[] }>;

export const tokenClaims = ({ claims }: WithClaims): TokenClaim[] => claims.filter((claim) => claim.kind === "token");

/** The claims that producer state is folded from. */
export const producerClaims = ({ claims }: WithClaims) => claims.filter((claim) => claim.kind !== "token");

/** Markers have an entry to themselves. It has no object: its batches are made from its claims. */
export const isMarkers = ({ claims }: WithClaims): boolean => claims[0]?.kind === "marker";

/** What DynamoDB bills for one claim, give or take a few bytes. */
const storedBytes = { token: 38, sequence: 30, marker: 36 } as const;

export const claimBytes = ({ kind }: Pick<Claim, "kind">): number => storedBytes[kind];

export function totalClaimBytes(entries: readonly WithClaims[]): number {
  let bytes = 0;
  for (const { claims } of entries) for (const claim of claims) bytes += claimBytes(claim);
  return bytes;
}
