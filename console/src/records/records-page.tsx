import { useState } from "preact/hooks";
import { useApi } from "../api.ts";
import { digits } from "../format.ts";
import { PartitionHead } from "../partition/partition-head.tsx";
import { everyMs, usePolled } from "../polling.ts";
import type { PartitionRef } from "../route.ts";
import { submitting, useAction } from "../ui/action.ts";
import { Field } from "../ui/field.tsx";
import { Badge, Card, Empty } from "../ui/layout.tsx";
import { Loaded, Problem } from "../ui/problem.tsx";
import { ProduceForm } from "./produce-form.tsx";
import { pageRecordsMax, readStretch, type Start, type Stretch } from "./reading.ts";
import { RecordList } from "./record-list.tsx";

export function RecordsPage(ref: PartitionRef) {
  return (
    <>
      <PartitionHead view="records" {...ref} />
      <div class="columns slim">
        <Browser {...ref} />
        <Card title="Produce">
          <ProduceForm {...ref} />
        </Card>
      </div>
    </>
  );
}

function startOf(text: string): Start {
  if (/^\d[\d,]*$/.test(text)) return { kind: "offset", offset: Number(text.replaceAll(",", "")) };
  // With no time of day, a date would be read as UTC; the list shows local times.
  const time = /^\d{4}-\d\d-\d\d/.test(text) ? Date.parse(text.length === 10 ? `${text}T00:00` : text) : Number.NaN;
  if (Number.isNaN(time)) throw new Error("Give an offset, or a time such as 2030-01-31 14:30.");
  return { kind: "time", time };
}

function Browser(ref: PartitionRef) {
  const api = useApi();
  const jump = useAction();
  const [start, setStart] = useState<Start>({ kind: "tail" });
  const [paused, setPaused] = useState(false);
  const live = start.kind === "tail" && !paused;
  const polled = usePolled<Stretch>(
    (shown) => (paused && shown ? Promise.resolve(shown) : readStretch(api, ref, start, shown)),
    live ? everyMs.live : everyMs.once,
  );
  function show(next: Start): void {
    setStart(next);
    setPaused(false);
    polled.refresh();
  }

  const { startOffset = 0, nextOffset = 0, logStartOffset = 0, highWatermark = 0 } = polled.data ?? {};
  const moves = [
    { label: "Oldest", offset: 0, possible: true },
    { label: "Older", offset: startOffset - pageRecordsMax, possible: startOffset > logStartOffset },
    { label: "Newer", offset: nextOffset, possible: nextOffset < highWatermark },
  ];
  return (
    <Card title="Records" aside={live && !polled.error && <Badge tone="good">Live</Badge>}>
      <div class="row fields">
        <button type="button" onClick={() => (live ? setPaused(true) : show({ kind: "tail" }))}>
          {live ? "Pause" : "Tail"}
        </button>
        {moves.map(({ label, offset, possible }) => (
          <button
            key={label}
            type="button"
            aria-disabled={!possible}
            onClick={() => possible && show({ kind: "offset", offset })}
          >
            {label}
          </button>
        ))}
        <form
          class="row fields jump"
          onSubmit={submitting((field) => jump.run(async () => show(startOf(field("from").trim()))))}
        >
          <Field label="From offset or time">
            <input name="from" required autocomplete="off" placeholder="120, or 2030-01-31 14:30" />
          </Field>
          <button type="submit">Go</button>
        </form>
      </div>
      <Problem error={jump.error} />
      <Loaded polled={polled}>{(stretch) => <Shown stretch={stretch} newestFirst={start.kind === "tail"} />}</Loaded>
    </Card>
  );
}

function Shown({ stretch, newestFirst }: { stretch: Stretch; newestFirst: boolean }) {
  const { records, logStartOffset, highWatermark } = stretch;
  if (logStartOffset === highWatermark) {
    return (
      <Empty title="No records to read">
        <p>A record appears once it is committed{logStartOffset > 0 && "; earlier ones expired or were deleted"}.</p>
      </Empty>
    );
  }
  const range = `The log holds offsets ${digits(logStartOffset)} to ${digits(highWatermark - 1)}.`;
  if (records.length === 0) return <Empty title="No records from here on">{range}</Empty>;
  return (
    <>
      <p class="small muted">
        {range} {newestFirst ? "Newest" : "Oldest"} first.
      </p>
      <RecordList records={newestFirst ? records.toReversed() : records} />
    </>
  );
}
