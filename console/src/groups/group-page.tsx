import type { Group } from "../../../client/types.ts";
import { useApi } from "../api.ts";
import { counted, digits } from "../format.ts";
import { usePolled } from "../polling.ts";
import { links } from "../route.ts";
import { Card, Empty, Facts, PageHead, Table, Verdict } from "../ui/layout.tsx";
import { Loaded } from "../ui/problem.tsx";
import { LagChart, type Sample, sampleEveryMs, withSample } from "./lag-chart.tsx";

export function GroupPage({ name }: { name: string }) {
  const { admin } = useApi();
  const polled = usePolled<{ group: Group; samples: readonly Sample[] }>(async (previous) => {
    const group = await admin.describeGroup(name);
    const lag = group.offsets.reduce((sum, { lag }) => sum + lag, 0);
    return { group, samples: withSample(previous?.samples ?? [], { time: Date.now(), lag }) };
  }, sampleEveryMs);
  return (
    <>
      <PageHead title={name} crumbs={[{ label: "Groups", link: links.groups }]} />
      <Loaded polled={polled}>
        {({ group, samples }) => (
          <>
            <Warnings group={group} />
            <section class="card" aria-label="Lag">
              <Facts
                facts={{
                  Lag: counted(samples.at(-1)?.lag ?? 0, "record"),
                  Members: digits(group.members.length),
                  Generation: digits(group.generation),
                  Protocol: group.kafka ? `Kafka, ${group.kafka.state}` : "HTTP",
                }}
              />
              <LagChart samples={samples} />
            </section>
            <Card title="Partitions">
              <Offsets group={group} />
            </Card>
            {group.kafka && group.members.length > 0 && (
              <Card title="Members">
                <Members group={group} />
              </Card>
            )}
          </>
        )}
      </Loaded>
    </>
  );
}

function Warnings({ group: { paused, offsets } }: { group: Group }) {
  return (
    <>
      {paused && (
        <Verdict tone="warn" title="Paused.">
          The group gets no records until it is resumed.
        </Verdict>
      )}
      {offsets.map(
        ({ topic, partition, failure }) =>
          failure && (
            <Verdict
              key={`${topic}/${partition}`}
              tone="bad"
              title={`Delivery of ${topic} partition ${partition} fails.`}
            >
              After {counted(failure.attempts, "attempt")}: {failure.error}
            </Verdict>
          ),
      )}
    </>
  );
}

function Members({ group: { members } }: { group: Group }) {
  return (
    <Table columns={["Member", "Client", "Host", "Partitions"]}>
      {members.map(({ memberId, clientId, clientHost, assignment }) => (
        <tr key={memberId}>
          <td class="wraps">{memberId}</td>
          <td class="wraps">{clientId}</td>
          <td>{clientHost}</td>
          <td>{digits(assignment.length)}</td>
        </tr>
      ))}
    </Table>
  );
}

function Offsets({ group: { offsets } }: { group: Group }) {
  if (offsets.length === 0) return <Empty title="This group reads no partitions" />;
  const lagMax = Math.max(1, ...offsets.map(({ lag }) => lag));
  return (
    <Table columns={["Partition", "Lag", "Next offset", "Member"]}>
      {offsets.map(({ topic, partition, offset, lag, memberId }) => (
        <tr key={`${topic}/${partition}`}>
          <td class="wraps">
            <a href={links.records({ topic, partition })}>
              {topic} / {partition}
            </a>
          </td>
          <td>
            <span class="meter" aria-hidden="true">
              <i style={{ width: `${(100 * lag) / lagMax}%` }} />
            </span>
            {digits(lag)}
          </td>
          <td>{digits(offset)}</td>
          <td class="muted">{memberId ?? "none"}</td>
        </tr>
      ))}
    </Table>
  );
}
