import { useState } from "preact/hooks";
import type { Topic } from "../../../client/types.ts";
import { limits } from "../../../shared/limits.ts";
import { onTopic } from "../../../shared/protocol/scopes.ts";
import { useApi } from "../api.ts";
import { counted, digits } from "../format.ts";
import { type Health, healthLooks, healthOf } from "../partition/health.ts";
import { HealthFilter } from "../partition/health-filter.tsx";
import { everyMs, usePolled } from "../polling.ts";
import { useLacking } from "../rights.ts";
import { goTo, links } from "../route.ts";
import type { ReadField } from "../ui/action.ts";
import { DialogButton } from "../ui/dialog.tsx";
import { Field } from "../ui/field.tsx";
import { Badge, Card, Unavailable } from "../ui/layout.tsx";
import { Loaded } from "../ui/problem.tsx";
import { Table } from "../ui/table.tsx";
import { TopicHead } from "./topic-head.tsx";

export function TopicPage({ name }: { name: string }) {
  const { admin } = useApi();
  const unavailable = useLacking(onTopic("admin", name));
  const polled = usePolled(() => admin.describeTopic(name), everyMs.calm);
  return (
    <>
      <TopicHead topic={name} view="Partitions" />
      <Loaded polled={polled}>
        {(topic) => (
          <Card
            title="Partitions"
            aside={
              <div class="row">
                <Unavailable what="Changes are" reason={unavailable} />
                <AddPartitions topic={topic} unavailable={unavailable} onChange={polled.refresh} />
                <DeleteTopic name={name} unavailable={unavailable} />
              </div>
            }
          >
            <Partitions topic={topic} />
          </Card>
        )}
      </Loaded>
    </>
  );
}

function Partitions({ topic: { name: topic, config, partitions } }: { topic: Topic }) {
  const [chosen, setChosen] = useState<Health>();
  const rated = partitions.map((state) => ({ ...state, topic, health: healthOf(state, config) }));
  return (
    <>
      <HealthFilter partitions={rated} chosen={chosen} onChoose={setChosen} />
      <Table
        key={chosen}
        rows={rated.filter(({ health }) => !chosen || health === chosen)}
        keyOf={({ partition }) => partition}
        columns={{
          Partition: (row) => <a href={links.replicas(row)}>Partition {row.partition}</a>,
          Health: ({ health }) => <Badge tone={healthLooks[health].tone}>{healthLooks[health].label}</Badge>,
          Leader: ({ leader }) => leader ?? "none",
          Epoch: ({ leaderEpoch }) => leaderEpoch,
          Replicas: ({ replicas }) => replicas.map(({ broker }) => broker).join(", "),
          ISR: ({ isr }) => isr.join(", "),
          "Log start": ({ logStartOffset }) => digits(logStartOffset),
          "High watermark": ({ highWatermark }) => digits(highWatermark),
          Read: (row) => (
            <a href={links.records(row)} aria-label={`Records of partition ${row.partition}`}>
              Records
            </a>
          ),
        }}
      />
    </>
  );
}

function AddPartitions({ topic, unavailable, onChange }: { topic: Topic; unavailable?: string; onChange(): void }) {
  const { admin } = useApi();
  const present = topic.partitions.length;
  const most = limits.partitionsPerTopicMax;
  if (present >= most)
    return <Unavailable what="Adding is" reason={`A topic has at most ${counted(most, "partition")}.`} />;
  const add = (field: ReadField) => admin.alterTopic(topic.name, { partitions: Number(field("count")) }).then(onChange);
  return (
    <DialogButton label="Add partitions" unavailable={unavailable} title="Add partitions" confirm="Add" onConfirm={add}>
      <p>
        The topic has {counted(present, "partition")} now. Adding cannot be undone, and a key's later records may go to
        another partition than its earlier ones.
      </p>
      <Field label="Partitions in all">
        <input name="count" type="number" required min={present + 1} max={most} />
      </Field>
    </DialogButton>
  );
}

function DeleteTopic({ name, unavailable }: { name: string; unavailable?: string }) {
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
      unavailable={unavailable}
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
