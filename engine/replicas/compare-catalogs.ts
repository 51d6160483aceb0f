import type { Segment } from "../../shared/protocol/segment.ts";
import { type Catalog, digestOfOrigins, readCatalog, readCatalogEnds } from "../../shared/store/objects/manifests.ts";
import type { ReplicaView } from "../../shared/store/objects/replica-objects.ts";

/** `lacking` is the segments of the other replica that this one does not have, from the lowest offset up. */
type Comparison = Readonly<{ catalog: Catalog; lacking: Segment[] }>;

/** Reads the older chunks only if their digests differ. Compaction trusts no digest, and compares whole catalogs. */
export async function compareCatalogs(view: ReplicaView, other: ReplicaView): Promise<Comparison> {
  const [ours, theirs] = await Promise.all([readCatalogEnds(view), readCatalogEnds(other)]);
  const readFrom = Math.max(...[ours, theirs].map(({ skipped }) => skipped.at(-1)?.endOffset ?? 0));
  if (digestBelow(ours, readFrom) === digestBelow(theirs, readFrom)) return comparedFrom(readFrom, ours, theirs);
  return comparedFrom(0, ...(await Promise.all([readCatalog(view), readCatalog(other)])));
}

function digestBelow({ segments, skipped }: Catalog, offset: number): number {
  const below = segments.filter(({ baseOffset }) => baseOffset < offset);
  return digestOfOrigins(below, skipped);
}

function comparedFrom(offset: number, ours: Catalog, theirs: Catalog): Comparison {
  const held = new Set(ours.segments.map(({ origin }) => origin));
  const lacking = theirs.segments.filter(({ baseOffset, origin }) => baseOffset >= offset && !held.has(origin));
  return { catalog: ours, lacking };
}
