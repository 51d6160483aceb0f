import { useState } from "preact/hooks";
import type { Scope } from "../../../client/types.ts";
import { actions } from "../../../shared/protocol/scopes.ts";
import { useApi } from "../api.ts";
import { exampleTime, readTime } from "../typed.ts";
import type { ReadField } from "../ui/action.ts";
import { Button } from "../ui/button.tsx";
import { DialogButton } from "../ui/dialog.tsx";
import { Field } from "../ui/field.tsx";

/** The rows in which a resource was typed. */
function scopesOf(field: ReadField): Scope[] {
  const scopes: Scope[] = [];
  for (let row = 0; ; row++) {
    const action = actions.find((each) => each === field(`action${row}`));
    if (!action) return scopes;
    const resource = field(`resource${row}`).trim();
    if (resource) scopes.push({ action, resource });
  }
}

export function CreateKey({ onCreate }: { onCreate(secret: string): void }) {
  const { admin } = useApi();
  async function create(field: ReadField): Promise<void> {
    const { key } = await admin.createKey({
      name: field("name").trim(),
      scopes: scopesOf(field),
      expiresAt: field("expiry").trim() ? readTime(field("expiry")) : undefined,
      inUrl: field("inUrl") !== "",
    });
    onCreate(key);
  }
  return (
    <DialogButton label="New key" look="primary" title="New key" confirm="Create" onConfirm={create}>
      <Field label="Name">
        <input name="name" required autocomplete="off" />
      </Field>
      <ScopeFields />
      <Field label="Expires" hint="optional">
        <input name="expiry" autocomplete="off" placeholder={exampleTime} />
      </Field>
      <label class="check">
        <input name="inUrl" type="checkbox" />
        For a webhook's URL. It may only produce.
      </label>
    </DialogButton>
  );
}

function ScopeFields() {
  const [rows, setRows] = useState(1);
  return (
    <fieldset class="field">
      <legend>Scopes</legend>
      {Array.from({ length: rows }, (_, row) => (
        <div key={row} class="joined">
          <select name={`action${row}`} aria-label={`Action ${row + 1}`}>
            {actions.map((action) => (
              <option key={action}>{action}</option>
            ))}
          </select>
          <input
            name={`resource${row}`}
            aria-label={`Resource ${row + 1}`}
            required={row === 0}
            placeholder="topic:orders"
            autocomplete="off"
            autocapitalize="none"
            spellcheck={false}
          />
        </div>
      ))}
      <p class="small muted">
        <code>topic:NAME</code>, <code>group:NAME</code> or <code>transaction:NAME</code>, where a name may end in{" "}
        <code>*</code>. A lone <code>*</code> is everything.
      </p>
      <div>
        <Button look="small" onClick={() => setRows(rows + 1)}>
          Add a scope
        </Button>
      </div>
    </fieldset>
  );
}
