import { firstSuccess, mapPrefix } from "../../shared/concurrency.ts";
import { endOf } from "../../shared/protocol/epoch-history.ts";
import type { Head, PlacedEntry, Replica } from "../../shared/protocol/head.ts";
import { firstWithin } from "../../shared/protocol/segment.ts";
import { progress } from "../../shared/protocol/transitions.ts";
import { activeObjectsAtOnce, putActive, readActive } from "../../shared/store/objects/active.ts";
import { BrokerError, type ReplicaView } from "../../shared/store/objects/replica-objects.ts";
import { transition } from "../../shared/store/table/heads.ts";
import { readEntries } from "../../shared/store/table/pages.ts";
import { StoreError } from "../../shared/store-error.ts";
import { timedOut, within } from "../../shared/waiting.ts";

const bytesPerRoundMax = 32 * 1024 * 1024;
/** A source that takes longer than this has the next one asked as well. */
const sourceStaggerMs = 1_000;
/** The least time that a store gets for a copy. A replica may be far behind although its store is healthy. */
const patienceMsMin = 1_000;

/** Copies the next entries in parallel, and records as many of them as arrived without a gap. */
export async function copyActive(view: ReplicaView, sources: readonly Replica[]): Promise<Head> {
  const { ctx, head, replica } = view;
  const to = Math.max(...sources.map((source) => source.end));
  const entries = firstWithin(await readEntries(ctx, head, replica.end, to, activeObjectsAtOnce), bytesPerRoundMax);
  const ends = await mapPrefix(entries, activeObjectsAtOnce, (entry) => copyEntry(view, entry, sources));
  const end = ends.at(-1) ?? replica.end;
  return (await transition(ctx, head, progress(head.leaderEpoch, replica.broker, end))).head;
}

/** Gives the offset after the entry. */
async function copyEntry(view: ReplicaView, entry: PlacedEntry, sources: readonly Replica[]): Promise<number> {
  const { ctx, replica } = view;
  if (entry.holders.includes(replica.broker)) return endOf(entry);
  const holding = sources.filter((source) => source.end > entry.offset);
  const reads = holding.map((source) => () => readActive({ ...view, replica: source }, entry));
  const { bytes } = await firstSuccess(ctx.clock, sourceStaggerMs, reads);
  const waitMs = patienceMs(view, entry);
  if ((await within(ctx.clock, waitMs, putActive(view, entry, bytes))) === timedOut) {
    throw new BrokerError(replica.broker, new StoreError("unknown", `a copy was not stored within ${waitMs} ms`));
  }
  return endOf(entry);
}

/** A member of the ISR holds up producers, so it has only until the entry is older than the lag time. */
function patienceMs({ ctx, head, replica }: ReplicaView, entry: PlacedEntry): number {
  const { lagMsMax } = head.settings;
  const ageMs = head.isr.includes(replica.broker) ? Math.max(0, ctx.clock.now() - entry.time) : 0;
  return Math.max(lagMsMax - ageMs + 1, Math.min(lagMsMax, patienceMsMin));
}
