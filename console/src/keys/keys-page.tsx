import { useState } from "preact/hooks";
import type { KeySummary } from "../../../client/types.ts";
import { useApi } from "../api.ts";
import { dateTime } from "../format.ts";
import { everyMs, usePolled } from "../polling.ts";
import { useCaller } from "../rights.ts";
import { Button } from "../ui/button.tsx";
import { Copyable } from "../ui/copyable.tsx";
import { DialogButton } from "../ui/dialog.tsx";
import { Badge, Card, Empty, PageHead } from "../ui/layout.tsx";
import { Literal } from "../ui/literal.tsx";
import { Loaded } from "../ui/problem.tsx";
import { Table } from "../ui/table.tsx";
import { CreateKey } from "./create-key.tsx";

export function KeysPage() {
  const { scopes } = useCaller();
  if (scopes.some(({ action }) => action === "admin")) return <ManagedKeys />;
  return (
    <>
      <PageHead title="Keys" />
      <Card title="This key's scopes">
        <Scopes scopes={scopes} />
        <p class="muted">Listing, making and deleting keys needs an admin scope.</p>
      </Card>
    </>
  );
}

function ManagedKeys() {
  const { admin } = useApi();
  const polled = usePolled(() => admin.listKeys(), everyMs.calm);
  const [secret, setSecret] = useState<string>();
  function show(key: string): void {
    setSecret(key);
    polled.refresh();
  }
  return (
    <>
      <PageHead title="Keys">
        <CreateKey onCreate={show} />
      </PageHead>
      {secret && (
        <Card title="Your new key" aside={<Button onClick={() => setSecret(undefined)}>Done</Button>}>
          <p role="status">Copy it now. It is shown only this once, since the cluster keeps only its hash.</p>
          <Copyable name="New key" text={secret} />
        </Card>
      )}
      <Loaded polled={polled}>
        {(keys) => (
          <div class="card">
            {keys.length > 0 ? (
              <Keys keys={keys} onChange={polled.refresh} />
            ) : (
              <Empty title="No scoped keys">
                <p>Give each program a key of its own, with only the scopes that it needs.</p>
              </Empty>
            )}
          </div>
        )}
      </Loaded>
    </>
  );
}

function Keys({ keys, onChange }: { keys: readonly KeySummary[]; onChange(): void }) {
  const { admin } = useApi();
  const ownId = useCaller().id;
  return (
    <Table
      rows={keys.toSorted((a, b) => b.createdAt - a.createdAt)}
      keyOf={({ id }) => id}
      columns={{
        Name: ({ id, name, inUrl }) => (
          <>
            <Literal text={name} /> {id === ownId && <Badge tone="accent">This key</Badge>}{" "}
            {inUrl && <Badge tone="plain">For URLs</Badge>}
            <p class="small muted">{id}</p>
          </>
        ),
        Scopes,
        Made: ({ createdAt, createdBy }) => (
          <>
            <time>{dateTime(createdAt)}</time>
            <p class="small muted">by {createdBy}</p>
          </>
        ),
        Expires: ({ expiresAt }) =>
          expiresAt === null ? (
            "never"
          ) : (
            <>
              <time>{dateTime(expiresAt)}</time> {expiresAt <= Date.now() && <Badge tone="bad">Expired</Badge>}
            </>
          ),
        Action: ({ id, name }) => (
          <DialogButton
            label="Delete"
            aria-label={`Delete ${name}`}
            look="small danger"
            title={`Delete the key ${name}?`}
            confirm="Delete"
            danger
            onConfirm={() => admin.deleteKey(id).then(onChange)}
          >
            <p>
              It stops working within seconds{id === ownId && ", which signs you out"}. Keys that it made go on working.
            </p>
          </DialogButton>
        ),
      }}
    />
  );
}

function Scopes({ scopes }: Pick<KeySummary, "scopes">) {
  return (
    <ul>
      {scopes.map(({ action, resource }) => (
        <li key={`${action} ${resource}`}>
          {action} on{" "}
          <code>
            <Literal text={resource} />
          </code>
        </li>
      ))}
    </ul>
  );
}
