import { useMemo, useState } from "preact/hooks";
import type { Isolation } from "../../../client/types.ts";
import { counted, dateTime, digits } from "../format.ts";
import { type LogRef, links } from "../route.ts";
import { Button } from "../ui/button.tsx";
import { Badge } from "../ui/layout.tsx";
import { Literal } from "../ui/literal.tsx";
import { contentOf, type LogRecord, ndjsonOf, previewOf } from "./record.ts";

const headersShownMax = 20;
/** Time for the browser to begin the download. */
const downloadKeptMs = 10_000;

type Listed = Readonly<{ log: LogRef; records: readonly LogRecord[] }>;

/** `marked` is the offset that a link led to. */
export function RecordList({
  log,
  records,
  isolation,
  marked,
  busy,
}: Listed & { isolation: Isolation; marked?: number; busy: boolean }) {
  const shared = { isolation: isolation === "read_uncommitted" ? isolation : undefined };
  return (
    <ol class="records" aria-busy={busy}>
      {records.map((record) => {
        const { partition, offset, timestamp } = record;
        const isMixed = log.partition === undefined;
        return (
          <li
            key={`${partition} ${offset}`}
            aria-label={isMixed ? `Partition ${partition}, offset ${offset}` : `Offset ${offset}`}
            aria-current={offset === marked || undefined}
          >
            <div class="where">
              <a
                href={links.records({ topic: log.topic, partition }, { offset, ...shared })}
                title="Link to this record"
              >
                {isMixed && `Partition ${partition} · `}
                <b>{digits(offset)}</b>
              </a>
              <time class="small muted">{dateTime(timestamp)}</time>
            </div>
            <Parts record={record} />
          </li>
        );
      })}
    </ol>
  );
}

function Parts({ record }: { record: LogRecord }) {
  const { key, value, headers } = record;
  const [allHeaders, setAllHeaders] = useState(false);
  return (
    <dl>
      {key !== null && <Part name="key" record={record} sent={key} />}
      <Part name="value" record={record} sent={value} />
      {headers.slice(0, allHeaders ? undefined : headersShownMax).map((header, index) => (
        <Part key={index} name="header" record={record} label={header.key} sent={header.value} />
      ))}
      {headers.length > headersShownMax && (
        <dd class="more">
          <Button look="small" aria-expanded={allHeaders} onClick={() => setAllHeaders(!allHeaders)}>
            {allHeaders ? "Show fewer headers" : `Show all ${counted(headers.length, "header")}`}
          </Button>
        </dd>
      )}
    </dl>
  );
}

type PartProps = Readonly<{ name: string; record: LogRecord; label?: string; sent: string | null }>;

function Part({ name, record, label, sent }: PartProps) {
  const content = useMemo(() => (sent ? contentOf(record, sent) : undefined), [record, sent]);
  const absence = sent === "" ? "empty" : name === "value" ? "tombstone" : "null";
  return (
    <>
      <dt>{name}</dt>
      <dd class={name}>
        {label !== undefined && (
          <>
            <Text text={label} />:{" "}
          </>
        )}
        {content?.isBase64 && <Badge tone="plain">base64</Badge>}
        {content ? <Text text={content.text} /> : <em class="muted">{absence}</em>}
      </dd>
    </>
  );
}

function Text({ text }: { text: string }) {
  const [whole, setWhole] = useState(false);
  const preview = previewOf(text);
  const isLong = preview.length < text.length;
  return (
    <>
      <code>
        <Literal text={whole ? text : preview} />
        {isLong && !whole && <span class="muted">…</span>}
      </code>
      {isLong && (
        <Button look="small" aria-expanded={whole} onClick={() => setWhole(!whole)}>
          {whole ? "Show less" : `Show all ${counted(text.length, "character")}`}
        </Button>
      )}
    </>
  );
}

export function Download({ log: { topic, partition }, records }: Listed) {
  function save(): void {
    const link = document.createElement("a");
    link.href = URL.createObjectURL(new Blob(ndjsonOf(records), { type: "application/x-ndjson" }));
    link.download = `${partition === undefined ? topic : `${topic}-${partition}`}.ndjson`;
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), downloadKeptMs);
  }
  return (
    <Button look="small" unavailable={records.length === 0} onClick={save}>
      Download
    </Button>
  );
}
