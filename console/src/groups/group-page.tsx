import type { Group } from "../../../client/types.ts";
import { useApi } from "../api.ts";
import { dateTime, digits, labelOf, sum } from "../format.ts";
import { usePolled } from "../polling.ts";
import { links } from "../route.ts";
import { Card, Empty, Facts, PageHead } from "../ui/layout.tsx";
import { Literal } from "../ui/literal.tsx";
import { Loaded } from "../ui/problem.tsx";
import { Table } from "../ui/table.tsx";
import { GroupActions } from "./actions.tsx";
import { LagChart, type Sample, sampleEveryMs, withSample } from "./lag-chart.tsx";
import { Members } from "./members.tsx";
import { Warnings } from "./warnings.tsx";
import { lagOf, moveOf, protocolOf } from "./wording.ts";

const totalLag = ({ offsets }: Group): number => sum(offsets.map(({ lag }) => lag));

export function GroupPage({ name }: { name: string }) {
  const { admin } = useApi();
  const polled = usePolled<{ group: Group; samples: readonly Sample[] }>(async (previous) => {
    const group = await admin.describeGroup(name);
    return { group, samples: withSample(previous?.samples ?? [], { time: Date.now(), lag: totalLag(group) }) };
  }, sampleEveryMs);
  return (
    <>
      <PageHead title={name} crumbs={[{ label: "Groups", link: links.groups }]} />
      <Loaded polled={polled}>
        {({ group, samples }) => (
          <>
            <Warnings group={group} />
            <section class="card" aria-label="Lag">
              <header>
                <Facts facts={factsOf(group)} />
                <GroupActions group={group} onChange={polled.refresh} />
              </header>
              {group.offsets.length > 0 && <LagChart samples={samples} />}
            </section>
            <Card title="Partitions">
              <Offsets group={group} />
            </Card>
            {group.members.length > 0 && (
              <Card title="Members">
                <Members group={group} onChange={polled.refresh} />
              </Card>
            )}
          </>
        )}
      </Loaded>
    </>
  );
}

function factsOf(group: Group): Record<string, string> {
  const { kafka, protocol, assignor } = group;
  return {
    Lag: lagOf(totalLag(group), group.hiddenTopics),
    Members: digits(group.members.length),
    Generation: digits(group.generation),
    Protocol: protocolOf(protocol, assignor === "push"),
    ...(kafka && { State: kafka.state }),
  };
}

function Offsets({ group: { offsets, hiddenTopics } }: { group: Group }) {
  if (offsets.length === 0) {
    return <Empty title={hiddenTopics > 0 ? "None that this key may see" : "This group reads no partitions"} />;
  }
  const lagMax = Math.max(1, ...offsets.map(({ lag }) => lag));
  return (
    <Table
      rows={offsets}
      keyOf={labelOf}
      columns={{
        Partition: (row) => (
          <a href={links.records(row, row.lag > 0 ? { offset: row.offset } : {})}>
            <Literal text={labelOf(row)} />
          </a>
        ),
        Lag: ({ lag }) => (
          <>
            <span class="meter" aria-hidden="true">
              <i style={{ width: `${(100 * lag) / lagMax}%` }} />
            </span>
            {digits(lag)}
          </>
        ),
        "Next offset": ({ offset }) => digits(offset),
        Member: ({ memberId }) => <Literal text={memberId ?? "none"} />,
        "Last reset":
          offsets.some(({ lastReset }) => lastReset) &&
          (({ lastReset }) =>
            lastReset && (
              <p class="small wraps">
                Moved {moveOf(lastReset)}, <time>{dateTime(lastReset.time)}</time>
              </p>
            )),
      }}
    />
  );
}
