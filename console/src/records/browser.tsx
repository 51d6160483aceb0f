import { goTo, type LogRef, links } from "../route.ts";
import { exampleTime, readOffsetOrTime, readTime } from "../typed.ts";
import { submitting, useAction } from "../ui/action.ts";
import { Button } from "../ui/button.tsx";
import { Badge, Empty } from "../ui/layout.tsx";
import { Loaded, Problem } from "../ui/problem.tsx";
import { Notices, Scan } from "./notices.tsx";
import { endOf, readableOf } from "./reading.ts";
import { Download, RecordList } from "./record-list.tsx";
import { isTail, type Shown, usePage } from "./use-page.ts";
import { listOf, readsBackwards, type View } from "./view.ts";

type Query = Readonly<Record<string, string | number | undefined>>;

/** The pages on either side. One is undefined if the log has nothing there. */
function neighboursOf({ page: { low, high }, states }: Shown, view: View): Record<string, Query | undefined> {
  const readable = readableOf(states);
  const hasOlder = readable.some((state) => (low[state.partition] ?? 0) > state.logStartOffset);
  const hasNewer = readable.some((state) => (high[state.partition] ?? 0) < endOf(state, view));
  const first = view.oldestFirst ? "oldest" : "newest";
  return {
    Older: hasOlder ? { before: listOf(low), first } : undefined,
    Newer: hasNewer ? { from: listOf(high), first } : undefined,
  };
}

function inOrder({ page: { records } }: Shown, view: View) {
  return readsBackwards(view.start) === view.oldestFirst ? records.toReversed() : records;
}

export function Browser({ log, view, query }: { log: LogRef; view: View; query: URLSearchParams }) {
  const polled = usePage(log, view);
  const { data: shown, stopped, setStopped } = polled;
  const follows = isTail(view) && !stopped;
  const isolation = view.isolation === "read_uncommitted" ? view.isolation : undefined;
  const go = (to: Query) => goTo(links.records(log, { text: view.text, isolation, ...to }));
  const moves = { Oldest: { from: 0 }, Older: undefined, Newer: undefined, ...(shown && neighboursOf(shown, view)) };
  return (
    <>
      <div class="row apart">
        <div class="row">
          <Button onClick={() => (isTail(view) ? setStopped(follows) : go({ text: undefined }))}>
            {follows ? "Pause" : "Tail"}
          </Button>
          {Object.entries(moves).map(([label, to]) => (
            <Button key={label} repeats unavailable={!to} onClick={() => to && go(to)}>
              {label}
            </Button>
          ))}
          {follows && shown && !polled.error && !polled.late && <Badge tone="good">Live</Badge>}
        </div>
        <Jump logEnd={log.partition === undefined ? undefined : (shown?.states[0]?.logEndOffset ?? 0)} onJump={go} />
      </div>
      <Loaded polled={polled}>
        {(shown) => (
          <>
            <Notices log={log} shown={shown} view={view} />
            {view.text !== undefined && <Scan shown={shown} view={view} stopped={stopped} setStopped={setStopped} />}
            <div class="row apart">
              <label class="check small muted">
                <input
                  type="checkbox"
                  checked={isolation !== undefined}
                  onChange={() =>
                    go({ ...Object.fromEntries(query), isolation: isolation ? undefined : "read_uncommitted" })
                  }
                />
                Include open and aborted transactions
              </label>
              <Download log={log} records={inOrder(shown, view)} />
            </div>
            <Records log={log} shown={shown} view={view} />
          </>
        )}
      </Loaded>
    </>
  );
}

/** Offsets belong to one partition, so without `logEnd` only a time will do. */
function Jump({ logEnd, onJump }: { logEnd: number | undefined; onJump(query: Query): void }) {
  const action = useAction();
  const jump = async (text: string) =>
    onJump(logEnd === undefined ? { time: readTime(text) } : readOffsetOrTime(text, logEnd));
  return (
    <>
      <form class="joined jump" onSubmit={submitting((field) => action.run(() => jump(field("from"))))}>
        <input
          name="from"
          required
          autocomplete="off"
          aria-label={logEnd === undefined ? "From time" : "From offset or time"}
          placeholder={`${logEnd === undefined ? "From" : "Offset, or"} ${exampleTime}`}
          onInput={action.clearError}
        />
        <Button submit>Go</Button>
      </form>
      <Problem error={action.error} />
    </>
  );
}

function Records({ log, shown, view }: { log: LogRef; shown: Shown; view: View }) {
  const { page, states } = shown;
  if (page.records.length > 0) {
    const marked = view.start.kind === "record" ? view.start.offset : undefined;
    return (
      <RecordList
        log={log}
        records={inOrder(shown, view)}
        isolation={view.isolation}
        marked={marked}
        busy={page.status === "reading"}
      />
    );
  }
  if (view.text !== undefined) return null;
  if (page.status === "reading") return <p class="empty">Loading…</p>;
  if (view.start.kind !== "newest") {
    return <Empty title={readsBackwards(view.start) ? "No records before this" : "No records from here on"} />;
  }
  const hadSome = states.some(({ logStartOffset }) => logStartOffset > 0);
  return (
    <Empty title="No records to read">
      <p>A record appears once it is committed{hadSome && "; earlier ones expired or were deleted"}.</p>
    </Empty>
  );
}
