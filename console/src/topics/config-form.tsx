import { useState } from "preact/hooks";
import type { Topic } from "../../../client/types.ts";
import { onTopic } from "../../../shared/protocol/scopes.ts";
import { useApi } from "../api.ts";
import { counted, listed } from "../format.ts";
import { useLacking } from "../rights.ts";
import { store, stored } from "../storage.ts";
import { submitting } from "../ui/action.ts";
import { Button } from "../ui/button.tsx";
import { FormDialog } from "../ui/dialog.tsx";
import { Unavailable, Verdict } from "../ui/layout.tsx";
import { refusalOf, Setting, spelledOut } from "./setting.tsx";

type Edits = Readonly<Record<string, string | undefined>>;

/** Edits that are not saved yet outlast a visit to another page, and a reload. */
function useEdits(topicId: string): [Edits, (edits: Edits) => void] {
  const name = `edits.${topicId}`;
  const [edits, setEdits] = useState<Edits>(() => JSON.parse(stored(name) ?? "{}"));
  function change(next: Edits): void {
    store(name, JSON.stringify(next));
    setEdits(next);
  }
  return [edits, change];
}

/** Only edited settings are sent, so that someone else's change to another one is kept. */
export function ConfigForm({ topic, onChange }: { topic: Topic; onChange(): void }) {
  const { admin } = useApi();
  const forbidden = useLacking(onTopic("admin", topic.name));
  const [edits, setEdits] = useEdits(topic.id);
  const [reviewing, setReviewing] = useState(false);
  const [saved, setSaved] = useState<readonly string[]>([]);
  const settings = Object.entries(topic.config).map(([name, value]) => {
    const [present, text] = [String(value), edits[name] ?? String(value)];
    return { name, present, text, edited: text !== present, refusal: refusalOf(topic, name, text) };
  });
  const changed = settings.filter(({ edited }) => edited);

  function edit(name: string, text: string, present: string): void {
    // A field that is put back follows the topic again.
    setEdits({ ...edits, [name]: text === present ? undefined : text });
    setSaved([]);
  }

  async function save(): Promise<void> {
    const config = Object.fromEntries(changed.map(({ name, text }) => [name, text.trim() || null]));
    await admin.alterTopic(topic.name, { config });
    setEdits({});
    setSaved(Object.keys(config));
    onChange();
  }

  return (
    <>
      <form class="stack" onSubmit={submitting(() => setReviewing(true))}>
        <Unavailable what="Changes are" reason={forbidden} />
        <div class="settings">
          {settings.map(({ present, ...setting }) => (
            <Setting
              key={setting.name}
              {...setting}
              readOnly={forbidden !== undefined}
              onEdit={(text) => edit(setting.name, text, present)}
            />
          ))}
        </div>
        <div class="row">
          <Button
            submit
            look="primary"
            aria-haspopup="dialog"
            unavailable={forbidden ?? (changed.length === 0 || changed.find(({ refusal }) => refusal)?.refusal)}
          >
            Review changes
          </Button>
          {changed.length > 0 && (
            <Button onClick={() => setEdits({})}>Discard {counted(changed.length, "edit")}</Button>
          )}
          <span class="small muted">An empty field goes back to its default.</span>
        </div>
      </form>
      {saved.length > 0 && (
        <Verdict tone="good" title="Saved">
          {listed(saved)}.
        </Verdict>
      )}
      {reviewing && (
        <FormDialog title="Change the config?" confirm="Save" onConfirm={save} onClose={() => setReviewing(false)}>
          {changed.map(({ name, present, text }) => (
            <p key={name}>
              <code>{name}</code>
              <br />
              {spelledOut(name, present)} → <b>{spelledOut(name, text)}</b>
            </p>
          ))}
        </FormDialog>
      )}
    </>
  );
}
