import type { Context } from "../../shared/ports/context.ts";
import type { Appender } from "../../shared/ports/services.ts";
import type { Marker } from "../../shared/protocol/claims.ts";
import type { Head } from "../../shared/protocol/head.ts";
import { markerRequest, notWritten, type ProduceOutcome } from "../../shared/protocol/produce.ts";
import { recordEvents } from "../../shared/store/table/history.ts";

/** Ends a transaction that has lost its marker in this partition, and tells the operator. */
export async function heal(
  ctx: Context,
  appender: Appender,
  head: Head,
  marker: Marker,
  timeoutMs: number,
): Promise<ProduceOutcome> {
  const outcome = await appender.append(markerRequest(head.id, { ...marker, heals: true }, timeoutMs));
  if (outcome.kind === "failed" || outcome.baseOffset === notWritten) return outcome;
  const doubt = marker.outcome === "abort" ? "; if it had committed, it is now torn" : "";
  const reason = `a transaction of producer ${marker.producerId} had lost its marker, and was given ${marker.outcome === "abort" ? "an abort" : "a commit"} at offset ${outcome.baseOffset}${doubt}`;
  // The offset keeps two of these apart, since appends do not raise the version that orders events.
  const event = {
    time: ctx.clock.now(),
    type: "transaction",
    broker: null,
    leaderEpoch: outcome.leaderEpoch,
    reason,
  } as const;
  await recordEvents(ctx, head, [event], outcome.baseOffset);
  return outcome;
}
