import { useRef, useState } from "preact/hooks";
import { topicPath } from "../../../client/admin.ts";
import { bytesOf, fromBase64, toBase64 } from "../../../client/bytes.ts";
import { CairnlogError } from "../../../client/errors.ts";
import type { Position } from "../../../client/types.ts";
import { onTopic } from "../../../shared/protocol/scopes.ts";
import { useApi } from "../api.ts";
import { digits } from "../format.ts";
import { useLacking } from "../rights.ts";
import { type LogRef, links } from "../route.ts";
import { type ReadField, submitting, useAction } from "../ui/action.ts";
import { Button } from "../ui/button.tsx";
import { Field } from "../ui/field.tsx";
import { Unavailable, Verdict } from "../ui/layout.tsx";
import { Problem } from "../ui/problem.tsx";

type Receipt = Pick<Position, "partition" | "offset">;

const encoded = (text: string): string => toBase64(bytesOf(text));

function headersOf(text: string) {
  return text.split("\n").flatMap((line, index) => {
    if (line.trim() === "") return [];
    const colon = line.indexOf(":");
    if (colon < 1) throw new Error(`Line ${index + 1} of the headers must look like "name: value".`);
    return [{ key: line.slice(0, colon).trim(), value: encoded(line.slice(colon + 1).trim()) }];
  });
}

function partOf(field: ReadField, name: "key" | "value"): string {
  if (field(`${name}Format`) !== "base64") return encoded(field(name));
  try {
    return toBase64(fromBase64(field(name)));
  } catch {
    throw new Error(`The ${name} is not base64.`);
  }
}

/** The record travels as bytes, so it is stored exactly as typed. A key picks the partition, as it does for a client. */
function recordOf(field: ReadField, viewed: number | undefined) {
  const key = field("keyFormat") === "empty" ? "" : partOf(field, "key") || undefined;
  const unchosen = key === undefined ? viewed : undefined;
  return {
    partition: field("partition") ? Number(field("partition")) : unchosen,
    key,
    value: field("valueFormat") === "tombstone" ? null : partOf(field, "value"),
    headers: headersOf(field("headers")),
  };
}

export function ProduceForm({ topic, partition }: LogRef) {
  const { transport } = useApi();
  const unavailable = useLacking(onTopic("produce", topic));
  const action = useAction();
  const [receipt, setReceipt] = useState<Receipt>();
  const [inDoubt, setInDoubt] = useState(false);
  /** The idempotency key of each record that may have been stored. A later refusal does not undo that. */
  const doubts = useRef(new Map<string, string>()).current;

  async function send(field: ReadField): Promise<void> {
    setReceipt(undefined);
    setInDoubt(false);
    const record = recordOf(field, partition);
    const json = JSON.stringify(record);
    const idempotencyKey = doubts.get(json) ?? crypto.getRandomValues(new Uint32Array(4)).join("-");
    try {
      const { results } = await transport.request<{ results: Receipt[] }>({
        method: "POST",
        path: `${topicPath(topic)}/records`,
        query: { encoding: "base64" },
        headers: { "idempotency-key": idempotencyKey },
        body: { records: [record] },
      });
      doubts.delete(json);
      setReceipt(results[0]);
    } catch (error) {
      if (error instanceof CairnlogError && error.written === "maybe") doubts.set(json, idempotencyKey);
      setInDoubt(doubts.has(json));
      throw error;
    }
  }

  return (
    <form class="stack" onSubmit={submitting((field) => action.run(() => send(field)))}>
      <Parts />
      <Field label="Headers" hint="one a line, optional">
        <textarea name="headers" rows={2} placeholder="name: value" spellcheck={false} />
      </Field>
      <Field label="Partition" hint="optional">
        <input
          name="partition"
          type="number"
          min={0}
          placeholder={`Its key's, or else ${partition === undefined ? "any" : "this one"}`}
        />
      </Field>
      <Button submit look="primary" busy={action.busy} unavailable={unavailable}>
        Produce
      </Button>
      <Unavailable what="Producing is" reason={unavailable} />
      <Problem error={action.error}>
        {inDoubt
          ? "It may have been stored. Send it again unchanged, and it is stored only once."
          : "Nothing was stored."}
      </Problem>
      {receipt && (
        <Verdict tone="good" title={`Committed at offset ${digits(receipt.offset)}`}>
          of{" "}
          <a href={links.records({ topic, partition: receipt.partition }, { offset: receipt.offset })}>
            partition {receipt.partition}
          </a>
          .
        </Verdict>
      )}
    </form>
  );
}

function Parts() {
  const [keyFormat, setKeyFormat] = useState("text");
  const [valueFormat, setValueFormat] = useState("text");
  return (
    <>
      <div class="part">
        <Field label="Key">
          <input
            name="key"
            disabled={keyFormat === "empty"}
            placeholder={keyFormat === "empty" ? "" : "None"}
            autocomplete="off"
            autocapitalize="none"
            spellcheck={false}
          />
        </Field>
        <select name="keyFormat" aria-label="Key format" onChange={(event) => setKeyFormat(event.currentTarget.value)}>
          <option value="text">Text</option>
          <option value="base64">Base64</option>
          <option value="empty">Empty string</option>
        </select>
      </div>
      <div class="part">
        <Field label="Value">
          <textarea
            name="value"
            rows={5}
            disabled={valueFormat === "tombstone"}
            placeholder={valueFormat === "text" ? "Stored as typed. Blank is an empty string." : ""}
            spellcheck={false}
          />
        </Field>
        <select
          name="valueFormat"
          aria-label="Value format"
          onChange={(event) => setValueFormat(event.currentTarget.value)}
        >
          <option value="text">Text</option>
          <option value="base64">Base64</option>
          <option value="tombstone">Tombstone</option>
        </select>
      </div>
    </>
  );
}
