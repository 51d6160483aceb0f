import { useRef, useState } from "preact/hooks";
import { topicPath } from "../../../client/admin.ts";
import { CairnlogError } from "../../../client/errors.ts";
import type { Position } from "../../../client/types.ts";
import { useApi } from "../api.ts";
import { digits } from "../format.ts";
import { links, type PartitionRef } from "../route.ts";
import { type ReadField, submitting, useAction } from "../ui/action.ts";
import { Field } from "../ui/field.tsx";
import { Verdict } from "../ui/layout.tsx";
import { Problem } from "../ui/problem.tsx";

type Receipt = Pick<Position, "partition" | "offset">;

function headersOf(text: string) {
  return text.split("\n").flatMap((line, index) => {
    if (line.trim() === "") return [];
    const colon = line.indexOf(":");
    if (colon < 1) throw new Error(`Line ${index + 1} of the headers must look like "name: value".`);
    return [{ key: line.slice(0, colon).trim(), value: line.slice(colon + 1).trim() }];
  });
}

/** The value travels as text and is never parsed, so it is stored exactly as typed. */
function recordOf(field: ReadField, partition: number) {
  return {
    partition: field("placement") === "here" ? partition : undefined,
    key: field("key") || undefined,
    value: field("tombstone") ? null : field("value"),
    headers: headersOf(field("headers")),
  };
}

export function ProduceForm({ topic, partition }: PartitionRef) {
  const { transport } = useApi();
  const action = useAction();
  const [receipt, setReceipt] = useState<Receipt>();
  const [tombstone, setTombstone] = useState(false);
  const unconfirmed = useRef<{ json: string; idempotencyKey: string } | null>(null);

  async function send(field: ReadField): Promise<void> {
    setReceipt(undefined);
    const record = recordOf(field, partition);
    const json = JSON.stringify(record);
    // The same record after a failure goes under the same key, so it is stored once.
    if (unconfirmed.current?.json !== json) {
      unconfirmed.current = { json, idempotencyKey: crypto.getRandomValues(new Uint32Array(4)).join("-") };
    }
    const { results } = await transport.request<{ results: Receipt[] }>({
      method: "POST",
      path: `${topicPath(topic)}/records`,
      query: { encoding: "utf8" },
      headers: { "idempotency-key": unconfirmed.current.idempotencyKey },
      body: { records: [record] },
    });
    unconfirmed.current = null;
    setReceipt(results[0]);
  }

  return (
    <form class="stack" onSubmit={submitting((field) => action.run(() => send(field)))}>
      <Field label="Key" hint="optional">
        <input name="key" autocomplete="off" autocapitalize="none" spellcheck={false} />
      </Field>
      <Field label="Value" hint="JSON or any text, stored as typed">
        <textarea name="value" rows={5} required disabled={tombstone} spellcheck={false} />
      </Field>
      <label class="row check">
        <input name="tombstone" type="checkbox" onChange={(event) => setTombstone(event.currentTarget.checked)} />
        Send a tombstone instead
      </label>
      <Field label="Headers" hint="one a line, optional">
        <textarea name="headers" rows={2} placeholder="name: value" spellcheck={false} />
      </Field>
      <Field label="Partition">
        <select name="placement">
          <option value="here">This one</option>
          <option value="key">The one its key belongs to</option>
        </select>
      </Field>
      <button type="submit" class="primary" aria-busy={action.busy}>
        Produce
      </button>
      <Problem error={action.error}>
        {action.error instanceof CairnlogError && action.error.written === "maybe"
          ? "It may have been stored. Send it again unchanged, and it is stored only once."
          : "Nothing was stored."}
      </Problem>
      {receipt && (
        <Verdict tone="good" title={`Committed at offset ${digits(receipt.offset)}`}>
          of <a href={links.records({ topic, partition: receipt.partition })}>partition {receipt.partition}</a>.
        </Verdict>
      )}
    </form>
  );
}
