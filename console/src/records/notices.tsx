import { briefly, counted, digits, sum } from "../format.ts";
import { type LogRef, links } from "../route.ts";
import { Verdict } from "../ui/layout.tsx";
import { Progress } from "./progress.tsx";
import { endOf, readableOf, scanMax } from "./reading.ts";
import type { Shown } from "./use-page.ts";
import { readsBackwards, type View } from "./view.ts";

/** What the list of records does not show by itself. */
export function Notices({ log, shown, view }: { log: LogRef; shown: Shown; view: View }) {
  const { page, states, statesAtRead } = shown;
  const { start } = view;
  const readable = new Set(readableOf(states));
  const leftOut = states.filter((state) => !readable.has(state)).map(({ partition }) => partition);
  const endsOf = (of: Shown["states"]) => sum(of.map((state) => endOf(state, view)));
  const growth = endsOf(states) - endsOf(statesAtRead);
  const waiting = sum(states.map(({ highWatermark }) => highWatermark)) - endsOf(states);
  const isMissing =
    start.kind === "record" && !view.text && page.status !== "reading" && page.records[0]?.offset !== start.offset;
  return (
    <>
      {leftOut.length > 0 && (
        <Verdict tone="bad" title="Partitions are left out.">
          These are offline or unreadable: {briefly(leftOut)}.
        </Verdict>
      )}
      {isMissing && (
        <Verdict tone="warn" title={`There is no record to show at offset ${digits(start.offset)}.`}>
          It is outside the log, was compacted away, or belongs to a transaction.
        </Verdict>
      )}
      {growth > 0 && (
        <Verdict tone="accent" title={`The log has grown by ${counted(growth, "offset")}`}>
          since this page was read.
        </Verdict>
      )}
      <p class="small muted">
        {rangeOf(log, shown)} {view.oldestFirst ? "Oldest" : "Newest"} first.{" "}
        {waiting > 0 && (
          <>
            An <a href={links.transactions}>open transaction</a> holds back {counted(waiting, "offset")}.
          </>
        )}
      </p>
    </>
  );
}

function rangeOf({ partition }: LogRef, { states }: Shown): string {
  const [state] = states;
  if (partition === undefined || !state) return `${counted(states.length, "partition")}, merged by timestamp.`;
  const { logStartOffset, highWatermark } = state;
  if (logStartOffset >= highWatermark) return "The log is empty.";
  return `The log holds offsets ${digits(logStartOffset)} to ${digits(highWatermark - 1)}.`;
}

/** The share of its bound, or of the log that was left, that a scan has used. */
function shareOf({ page: { low, high, scanned }, states }: Shown, view: View): number {
  const covered = sum(Object.values(high)) - sum(Object.values(low));
  const left = readableOf(states).map((state) =>
    readsBackwards(view.start)
      ? (low[state.partition] ?? 0) - state.logStartOffset
      : endOf(state, view) - (high[state.partition] ?? 0),
  );
  return Math.max(
    covered / Math.max(1, covered + sum(left)),
    scanned.records / scanMax.records,
    scanned.chars / scanMax.chars,
  );
}

type ScanProps = Readonly<{ shown: Shown; view: View; stopped: boolean; setStopped(stopped: boolean): void }>;

export function Scan({ shown, view, ...stopping }: ScanProps) {
  const { records, scanned, status } = shown.page;
  const [onward, end] = readsBackwards(view.start) ? ["Older", "start"] : ["Newer", "end"];
  const outlook = {
    reading: "",
    full: `${onward} scans on.`,
    limit: `That is the most for one scan. ${onward} scans on.`,
    end: `The scan reached the ${end} of the log.`,
  };
  return (
    <Progress running={status === "reading"} share={shareOf(shown, view)} {...stopping}>
      Found {digits(records.length)} in {counted(scanned.records, "record")}. {outlook[status]}
    </Progress>
  );
}
