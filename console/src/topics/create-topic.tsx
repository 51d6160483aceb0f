import { limits } from "../../../shared/limits.ts";
import { useApi } from "../api.ts";
import { goTo, links } from "../route.ts";
import type { ReadField } from "../ui/action.ts";
import { DialogButton } from "../ui/dialog.tsx";
import { Field } from "../ui/field.tsx";
import { Empty } from "../ui/layout.tsx";

export function CreateTopic() {
  const { admin } = useApi();
  async function create(field: ReadField): Promise<void> {
    const { name, partitions } = await admin.createTopic({
      name: field("name").trim(),
      partitions: Number(field("partitions")),
      replicationFactor: Number(field("replicationFactor")),
    });
    goTo(partitions.length === 1 ? links.replicas({ topic: name, partition: 0 }) : links.topic(name));
  }
  return (
    <DialogButton label="New topic" look="primary" title="New topic" confirm="Create" onConfirm={create}>
      <Field label="Name">
        <input name="name" required autocomplete="off" autocapitalize="none" spellcheck={false} />
      </Field>
      <Field label="Partitions">
        <input name="partitions" type="number" required min={1} max={limits.partitionsPerTopicMax} defaultValue={1} />
      </Field>
      <Field label="Replication factor">
        <input name="replicationFactor" type="number" required min={1} defaultValue={3} />
      </Field>
    </DialogButton>
  );
}

export function NoTopics() {
  return (
    <Empty title="No topics yet">
      <p>
        A topic is a named log, split into partitions that are each copied to several brokers. Choose New topic to make
        one and watch it replicate.
      </p>
    </Empty>
  );
}
