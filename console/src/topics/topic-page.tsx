import type { Topic } from "../../../client/types.ts";
import { limits } from "../../../shared/limits.ts";
import { useApi } from "../api.ts";
import { digits } from "../format.ts";
import { healthLooks, healthOf } from "../partition/health.ts";
import { everyMs, usePolled } from "../polling.ts";
import { goTo, links } from "../route.ts";
import type { ReadField } from "../ui/action.ts";
import { DialogButton } from "../ui/dialog.tsx";
import { Field } from "../ui/field.tsx";
import { Badge, Card, PageHead, Table } from "../ui/layout.tsx";
import { Loaded } from "../ui/problem.tsx";
import { ConfigForm } from "./config-form.tsx";

export function TopicPage({ name }: { name: string }) {
  const { admin } = useApi();
  const polled = usePolled(() => admin.describeTopic(name), everyMs.calm);
  return (
    <>
      <PageHead title={name} crumbs={[{ label: "Topics", link: links.topics }]}>
        {polled.data && <DeleteTopic name={name} />}
      </PageHead>
      <Loaded polled={polled}>
        {(topic) => (
          <>
            <Card title="Partitions" aside={<AddPartitions topic={topic} onChange={polled.refresh} />}>
              <Partitions topic={topic} />
            </Card>
            <Card title="Config">
              <ConfigForm topic={topic} onChange={polled.refresh} />
            </Card>
          </>
        )}
      </Loaded>
    </>
  );
}

function Partitions({ topic: { name, config, partitions } }: { topic: Topic }) {
  return (
    <Table
      columns={["Partition", "Health", "Leader", "Epoch", "Replicas", "ISR", "Log start", "High watermark", "Read"]}
    >
      {partitions.map((state) => {
        const ref = { topic: name, partition: state.partition };
        const { label, tone } = healthLooks[healthOf(state, config)];
        return (
          <tr key={state.partition}>
            <td>
              <a href={links.replicas(ref)}>Partition {state.partition}</a>
            </td>
            <td>
              <Badge tone={tone}>{label}</Badge>
            </td>
            <td>{state.leader ?? "none"}</td>
            <td>{state.leaderEpoch}</td>
            <td>{state.replicas.map(({ broker }) => broker).join(", ")}</td>
            <td>{state.isr.join(", ")}</td>
            <td>{digits(state.logStartOffset)}</td>
            <td>{digits(state.highWatermark)}</td>
            <td>
              <a href={links.records(ref)} aria-label={`Records of partition ${state.partition}`}>
                Records
              </a>
            </td>
          </tr>
        );
      })}
    </Table>
  );
}

function AddPartitions({ topic, onChange }: { topic: Topic; onChange(): void }) {
  const { admin } = useApi();
  const least = topic.partitions.length + 1;
  const add = (field: ReadField) => admin.alterTopic(topic.name, { partitions: Number(field("count")) }).then(onChange);
  return (
    <DialogButton label="Add partitions" title="Add partitions" confirm="Add" onConfirm={add}>
      <p>This cannot be undone. A key's later records may go to another partition than its earlier ones.</p>
      <Field label="Partitions in all">
        <input name="count" type="number" required min={least} max={limits.partitionsPerTopicMax} />
      </Field>
    </DialogButton>
  );
}

function DeleteTopic({ name }: { name: string }) {
  const { admin } = useApi();
  async function remove(field: ReadField): Promise<void> {
    if (field("name").trim() !== name) throw new Error("That is not this topic's name.");
    await admin.deleteTopic(name);
    goTo(links.topics);
  }
  return (
    <DialogButton
      label="Delete topic"
      look="danger"
      title={`Delete ${name}?`}
      confirm="Delete"
      danger
      onConfirm={remove}
    >
      <p>All its records are deleted for good.</p>
      <Field label="Type its name to confirm">
        <input name="name" required autocomplete="off" autocapitalize="none" spellcheck={false} />
      </Field>
    </DialogButton>
  );
}
