import type { GroupStatus, GroupSummary } from "../../../client/types.ts";
import { onGroup } from "../../../shared/protocol/scopes.ts";
import { useApi } from "../api.ts";
import { briefly, counted, digits } from "../format.ts";
import { everyMs, usePolled } from "../polling.ts";
import { useLacking } from "../rights.ts";
import { links } from "../route.ts";
import { Badge, Empty, PageHead } from "../ui/layout.tsx";
import { Literal } from "../ui/literal.tsx";
import { Loaded } from "../ui/problem.tsx";
import { Table } from "../ui/table.tsx";
import { lagOf, protocolOf } from "./wording.ts";

type Row = GroupSummary & GroupStatus;

export function GroupsPage() {
  const { admin } = useApi();
  const polled = usePolled(async () => {
    const groups = await admin.listGroups({ status: true });
    return groups.flatMap((group): Row[] => (group.status ? [{ ...group, ...group.status }] : []));
  }, everyMs.calm);
  return (
    <>
      <PageHead title="Groups" />
      <Loaded polled={polled}>
        {(rows) => <div class="card">{rows.length === 0 ? <NoGroups /> : <Groups rows={rows} />}</div>}
      </Loaded>
    </>
  );
}

const isInTrouble = ({ failingPartitions, deletedUnread }: Row): boolean => failingPartitions > 0 || deletedUnread > 0;

function Groups({ rows }: { rows: readonly Row[] }) {
  return (
    <Table
      rows={rows.toSorted((a, b) => Number(isInTrouble(b)) - Number(isInTrouble(a)))}
      keyOf={({ name }) => name}
      columns={{
        Name: ({ name }) => (
          <a href={links.group(name)}>
            <Literal text={name} />
          </a>
        ),
        State,
        Lag: ({ lag, hiddenTopics }) => lagOf(lag, hiddenTopics),
        Members: ({ members }) => digits(members),
        Protocol: ({ protocol, push }) => protocolOf(protocol, push),
        Topics: ({ topics, hiddenTopics }) => (
          <Literal text={briefly(hiddenTopics > 0 ? [...topics, `${hiddenTopics} hidden`] : topics)} />
        ),
      }}
    />
  );
}

function State({ paused, members, failingPartitions, deletedUnread }: Row) {
  return (
    <div class="row">
      {failingPartitions > 0 && <Badge tone="bad">Failing in {counted(failingPartitions, "partition")}</Badge>}
      {deletedUnread > 0 && <Badge tone="bad">Unread records deleted</Badge>}
      {paused && <Badge tone="warn">Paused</Badge>}
      {!paused && members === 0 && <Badge tone="plain">Empty</Badge>}
      {!paused && members > 0 && failingPartitions === 0 && <Badge tone="good">Active</Badge>}
    </div>
  );
}

function NoGroups() {
  const hidden = useLacking(onGroup("describe", "*"));
  if (hidden) return <Empty title="No groups that this key may see">{hidden}</Empty>;
  return (
    <Empty title="No consumer groups yet">
      <p>A group shares a topic's partitions among its members and remembers how far they have read.</p>
      <code>cairnlog consume TOPIC --group NAME</code>
    </Empty>
  );
}
