import type { Transaction } from "../../../client/types.ts";
import { onTransaction } from "../../../shared/protocol/scopes.ts";
import { useApi } from "../api.ts";
import { dateTime, labelOf } from "../format.ts";
import { everyMs, usePolled } from "../polling.ts";
import { lacking, useCaller } from "../rights.ts";
import { links } from "../route.ts";
import { DialogButton } from "../ui/dialog.tsx";
import { Badge, Empty, PageHead, Unavailable } from "../ui/layout.tsx";
import { Literal } from "../ui/literal.tsx";
import { Loaded } from "../ui/problem.tsx";
import { Table } from "../ui/table.tsx";

const stateLabels = { open: "Open", committing: "Committing", aborting: "Aborting" };
const partitionsShownMax = 10;

export function TransactionsPage() {
  const { admin } = useApi();
  const hidden = lacking(useCaller(), onTransaction("describe", "*"));
  const polled = usePolled(() => admin.listTransactions(), everyMs.calm);
  return (
    <>
      <PageHead title="Transactions" />
      <Loaded polled={polled}>
        {(transactions) => (
          <div class="card">
            {transactions.length > 0 ? (
              <Transactions rows={transactions} onChange={polled.refresh} />
            ) : (
              <Empty title={hidden ? "No open transactions that this key may see" : "No open transactions"}>
                <p>{hidden ?? "While one is open, consumers of its partitions wait at the last stable offset."}</p>
              </Empty>
            )}
          </div>
        )}
      </Loaded>
    </>
  );
}

function Transactions({ rows, onChange }: { rows: readonly Transaction[]; onChange(): void }) {
  const { admin } = useApi();
  const caller = useCaller();
  const forbidden = (row: Transaction) => lacking(caller, onTransaction("admin", row.transactionalId ?? "*"));

  /** A producer may have begun another since the page was drawn, and the API aborts whichever is open. */
  async function abort({ producerId, startedAt }: Transaction): Promise<void> {
    const present = (await admin.listTransactions()).find((each) => each.producerId === producerId);
    if (present?.startedAt !== startedAt) throw new Error("This transaction has ended.");
    await admin.abortTransaction(producerId);
    onChange();
  }

  return (
    <>
      <Table
        rows={rows}
        keyOf={({ producerId, startedAt }) => `${producerId} ${startedAt}`}
        columns={{
          "Transactional id": ({ transactionalId }) =>
            transactionalId === null ? <em class="muted">sent in one request</em> : <Literal text={transactionalId} />,
          State: ({ state }) => <Badge tone={state === "open" ? "accent" : "plain"}>{stateLabels[state]}</Badge>,
          Producer: ({ producerId }) => producerId,
          Began: ({ startedAt }) => <time>{dateTime(startedAt)}</time>,
          "Times out": ({ expiresAt }) => <time>{dateTime(expiresAt)}</time>,
          Holds,
          Action: (row) => (
            <DialogButton
              label="Abort"
              aria-label={`Abort the transaction of producer ${row.producerId}`}
              look="small danger"
              unavailable={forbidden(row) ?? (row.state !== "open" && "Its outcome is decided.")}
              title="Abort this transaction?"
              confirm="Abort"
              danger
              onConfirm={() => abort(row)}
            >
              <p>Its records and offsets are discarded, consumers go on past them, and its producer gets an error.</p>
            </DialogButton>
          ),
        }}
      />
      <Unavailable what="Abort is" reason={rows.map(forbidden).find(Boolean)} />
    </>
  );
}

function Holds({ partitions, groups }: Transaction) {
  return (
    <ul>
      {partitions.slice(0, partitionsShownMax).map((ref) => (
        <li key={labelOf(ref)}>
          <a href={links.replicas(ref)}>
            <Literal text={labelOf(ref)} />
          </a>
        </li>
      ))}
      {partitions.length > partitionsShownMax && <li>and {partitions.length - partitionsShownMax} more</li>}
      {groups.map((group) => (
        <li key={group}>
          <a href={links.group(group)}>
            group <Literal text={group} />
          </a>
        </li>
      ))}
    </ul>
  );
}
