import { useState } from "preact/hooks";
import type { WireRecord } from "../../../client/types.ts";
import { counted, dateTime, digits } from "../format.ts";
import { Badge } from "../ui/layout.tsx";

const previewCharsMax = 400;
const previewLinesMax = 8;
const headersShownMax = 20;

/** Controls but tab and line ends, and the marks that would reorder or hide in the text around them. */
const unseen = /[^\P{Cc}\t\n\r]|[\p{Bidi_Control}\u200b\ufeff]/gu;

const escaped = (text: string): string =>
  text.replace(unseen, (mark) => `\\u${mark.charCodeAt(0).toString(16).padStart(4, "0")}`);

export function RecordList({ records }: { records: readonly WireRecord[] }) {
  return (
    <ol class="records">
      {records.map((record) => (
        <RecordItem key={record.offset} record={record} />
      ))}
    </ol>
  );
}

function RecordItem({ record: { offset, timestamp, key, value, headers, encoding } }: { record: WireRecord }) {
  return (
    <li aria-label={`Offset ${offset}`}>
      <div class="where">
        <b>{digits(offset)}</b>
        <span class="small muted">{dateTime(timestamp)}</span>
        {encoding === "base64" && <Badge tone="plain">Shown in base64</Badge>}
      </div>
      <dl>
        {key !== null && <Part name="key" text={key} />}
        {value === null ? <Part name="value" text={null} none="tombstone" /> : <Part name="value" text={value} />}
        {headers.slice(0, headersShownMax).map((header, index) => (
          <Part
            key={index}
            name="header"
            text={header.value === null ? header.key : `${header.key}: ${header.value}`}
          />
        ))}
        {headers.length > headersShownMax && (
          <Part name="header" text={null} none={`and ${digits(headers.length - headersShownMax)} more`} />
        )}
      </dl>
    </li>
  );
}

function Part({ name, text, none = "empty" }: { name: string; text: string | null; none?: string }) {
  return (
    <>
      <dt>{name}</dt>
      <dd class={name}>{text ? <Text text={text} /> : <em class="muted">{none}</em>}</dd>
    </>
  );
}

function Text({ text }: { text: string }) {
  const [whole, setWhole] = useState(false);
  const preview = text.slice(0, previewCharsMax).split("\n", previewLinesMax).join("\n");
  return (
    <>
      <code>{escaped(whole ? text : preview)}</code>
      {preview.length < text.length && (
        <button type="button" aria-expanded={whole} onClick={() => setWhole(!whole)}>
          {whole ? "Show less" : `Show all ${counted(text.length, "character")}`}
        </button>
      )}
    </>
  );
}
