import type { Isolation } from "../../../shared/protocol/stability.ts";
import type { Poll } from "./history.ts";
import { serialOf } from "./history.ts";
import { textOf } from "./true-log.ts";
import { markerOf } from "./true-transactions.ts";
import { Violation } from "./violation.ts";

/** What a fetch showed and left out of transactions. Called as it is answered, unless an unclean election came between. */
export function checkIsolation({ log, from, to, records }: Poll, isolation: Isolation, compacted: boolean): void {
  const shown = new Map(records.map(({ offset, serial }) => [offset, serial]));
  for (let offset = from; offset < to; offset++) {
    const [part, record] = [log.partAt(offset), log.recordAt(offset)];
    if (!part || !record) continue;
    const broken = (rule: string, did: string) =>
      new Violation(rule, `a ${isolation} fetch of [${from}, ${to}) ${did} at offset ${offset} of ${log.name}`);
    if (part.outcome && shown.has(offset)) throw broken("marker shown", "gave the marker");
    if (part.outcome) continue;
    const marker = markerOf(part.transaction);
    const outcome = marker && marker.offset < log.head.hw ? marker.outcome : "open";
    const isCommittedOnly = isolation === "read_committed";
    if (isCommittedOnly && outcome === "open") throw broken("unstable read", "passed an open transaction");
    if (shown.has(offset)) {
      if (isCommittedOnly && outcome === "abort") throw broken("aborted read", "gave the aborted record");
      if (shown.get(offset) !== serialOf(record)) throw broken("inconsistent offsets", "gave another record");
      continue;
    }
    const wasAborted = part.transaction.markers.some((each) => each.outcome === "abort");
    const mayBeCompacted = wasAborted || record.value === null || log.isSuperseded(textOf(record.key), offset);
    const isOwed = !(isCommittedOnly && outcome === "abort") && !(compacted && mayBeCompacted);
    if (isOwed) throw broken("poll skip", "passed over the record");
  }
}
