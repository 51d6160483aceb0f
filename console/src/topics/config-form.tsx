import { useState } from "preact/hooks";
import type { Topic } from "../../../client/types.ts";
import { useApi } from "../api.ts";
import { duration, size } from "../format.ts";
import { DialogButton } from "../ui/dialog.tsx";
import { Field } from "../ui/field.tsx";

const flag = ["true", "false"];

const choices = new Map([
  ["unclean.leader.election.enable", flag],
  ["auto.leader.rebalance.enable", flag],
  ["cleanup.policy", ["delete", "compact", "compact,delete"]],
  ["retention.basis", ["append", "record"]],
  ["compression.type", ["producer", "uncompressed", "gzip", "snappy", "lz4", "zstd"]],
  ["message.timestamp.type", ["CreateTime", "LogAppendTime"]],
]);

/** A slip of one digit in `retention.ms` deletes records, so amounts are also shown in units that people read. */
function meaningOf(name: string, text: string): string {
  if (text.trim() === "") return "the default";
  if (text === "-1" || Number(text) >= Number.MAX_SAFE_INTEGER) return "no limit";
  if (!/^\d+$/.test(text)) return "";
  if (name.endsWith(".ms")) return duration(Number(text));
  return name.endsWith(".bytes") ? size(Number(text)) : "";
}

function spelledOut(name: string, text: string): string {
  const meaning = meaningOf(name, text);
  return meaning && text ? `${text} (${meaning})` : meaning || text;
}

/** Only edited settings are sent, so that someone else's change to another one is kept. */
export function ConfigForm({ topic, onChange }: { topic: Topic; onChange(): void }) {
  const { admin } = useApi();
  const [edits, setEdits] = useState<Readonly<Record<string, string>>>({});
  const settings = Object.entries(topic.config).map(([name, value]) => ({
    name,
    stored: String(value),
    text: edits[name] ?? String(value),
  }));
  const changed = settings.filter(({ stored, text }) => stored !== text);

  async function save(): Promise<void> {
    const config = Object.fromEntries(changed.map(({ name, text }) => [name, text.trim() || null]));
    await admin.alterTopic(topic.name, { config });
    setEdits({});
    onChange();
  }

  return (
    <>
      <div class="settings">
        {settings.map(({ name, text }) => (
          <Setting key={name} name={name} text={text} onEdit={(text) => setEdits({ ...edits, [name]: text })} />
        ))}
      </div>
      <div class="row">
        <DialogButton
          label="Review changes"
          look="primary"
          idle={changed.length === 0}
          title="Change the config?"
          confirm="Save"
          onConfirm={save}
        >
          {changed.map(({ name, stored, text }) => (
            <p key={name}>
              <code>{name}</code>
              <br />
              {spelledOut(name, stored)} → <b>{spelledOut(name, text)}</b>
            </p>
          ))}
        </DialogButton>
        <span class="small muted">An empty field goes back to its default.</span>
      </div>
    </>
  );
}

function Setting({ name, text, onEdit }: { name: string; text: string; onEdit(text: string): void }) {
  const options = choices.get(name);
  return (
    <Field label={name} hint={meaningOf(name, text)}>
      {options ? (
        <select value={text} onChange={(event) => onEdit(event.currentTarget.value)}>
          {options.map((option) => (
            <option key={option}>{option}</option>
          ))}
        </select>
      ) : (
        <input value={text} autocomplete="off" onInput={(event) => onEdit(event.currentTarget.value)} />
      )}
    </Field>
  );
}
