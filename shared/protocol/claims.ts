/** The offsets that a claim covers, counted from its entry's first. */
type Span = Readonly<{ offsetDelta: number; count: number }>;

/** An HTTP request. The token is the same in each retry, and the digest tells a retry from a reused key. */
export type TokenClaim = Span & Readonly<{ kind: "token"; token: string; digest: string }>;

/** The producer's fields of a Kafka batch. */
export type Sequence = Readonly<{ producerId: number; producerEpoch: number; firstSequence: number }>;

export type SequenceClaim = Span & Sequence & Readonly<{ kind: "sequence" }>;

/** Says whose records an entry holds, so that a retry can be recognised. Records that nobody can retry need none. */
export type Claim = TokenClaim | SequenceClaim;

type WithClaims = Readonly<{ claims: readonly Claim[] }>;

export const tokenClaims = ({ claims }: WithClaims): TokenClaim[] => claims.filter((claim) => claim.kind === "token");

/** The claims that producer state is folded from. */
export const producerClaims = ({ claims }: WithClaims) => claims.filter((claim) => claim.kind !== "token");

/** What DynamoDB bills for one claim, give or take a few bytes. */
const storedBytes = { token: 38, sequence: 30 } as const;

export const claimBytes = (claim: Pick<Claim, "kind"> | undefined): number => (claim ? storedBytes[claim.kind] : 0);

export function totalClaimBytes(entries: readonly WithClaims[]): number {
  let bytes = 0;
  for (const { claims } of entries) for (const claim of claims) bytes += claimBytes(claim);
  return bytes;
}
