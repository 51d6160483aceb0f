import type { Group, GroupMember } from "../../../client/types.ts";
import { onGroup } from "../../../shared/protocol/scopes.ts";
import { useApi } from "../api.ts";
import { digits } from "../format.ts";
import { useLacking } from "../rights.ts";
import { DialogButton } from "../ui/dialog.tsx";
import { Unavailable } from "../ui/layout.tsx";
import { Literal } from "../ui/literal.tsx";
import { Table } from "../ui/table.tsx";

export function Members({ group, onChange }: { group: Group; onChange(): void }) {
  const { admin } = useApi();
  const { name, members, kafka, assignor } = group;
  const forbidden = useLacking(onGroup("consume", name));
  const unavailable =
    assignor === "push" ? "A push consumer stays until it is taken out of the stack or the server's flags." : forbidden;
  const removal = ({ memberId }: GroupMember) => (
    <DialogButton
      label="Remove"
      aria-label={`Remove ${memberId}`}
      look="small danger"
      unavailable={unavailable}
      title={`Remove ${memberId}?`}
      confirm="Remove"
      danger
      onConfirm={() => admin.removeGroupMember(name, memberId).then(onChange)}
    >
      <p>
        Its partitions pass to the other members, which read again what it has not committed. If it is still running, it
        joins again.
      </p>
    </DialogButton>
  );
  return (
    <>
      <Table
        rows={members}
        keyOf={({ memberId }) => memberId}
        columns={{
          Member: ({ memberId }) => <Literal text={memberId} />,
          Instance:
            members.some(({ instanceId }) => instanceId) && (({ instanceId = "" }) => <Literal text={instanceId} />),
          Client: kafka !== undefined && (({ clientId = "" }) => <Literal text={clientId} />),
          Host: kafka !== undefined && (({ clientHost }) => clientHost),
          Partitions: ({ assignment }) => digits(assignment.length),
          Action: removal,
        }}
      />
      <Unavailable what="Remove is" reason={unavailable} />
    </>
  );
}
