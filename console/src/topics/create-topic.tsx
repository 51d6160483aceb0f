import { limits } from "../../../shared/limits.ts";
import { onTopic } from "../../../shared/protocol/scopes.ts";
import { useApi } from "../api.ts";
import { useCaller, useLacking } from "../rights.ts";
import { goTo, links } from "../route.ts";
import type { ReadField } from "../ui/action.ts";
import { DialogButton } from "../ui/dialog.tsx";
import { Field } from "../ui/field.tsx";
import { Empty, PageHead, Unavailable } from "../ui/layout.tsx";

/** The head of a page from which topics are made. */
export function TopicsHead({ title }: { title: string }) {
  const mayCreate = useCaller().scopes.some(
    ({ action, resource }) => action === "admin" && /^(\*|topic:)/.test(resource),
  );
  const unavailable = mayCreate ? undefined : "This key has admin on no topic.";
  return (
    <PageHead title={title}>
      <Unavailable what="New topic is" reason={unavailable} />
      <CreateTopic unavailable={unavailable} />
    </PageHead>
  );
}

function CreateTopic({ unavailable }: { unavailable: string | undefined }) {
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
    <DialogButton
      label="New topic"
      look="primary"
      unavailable={unavailable}
      title="New topic"
      confirm="Create"
      onConfirm={create}
    >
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
  const hidden = useLacking(onTopic("describe", "*"));
  if (hidden) return <Empty title="No topics that this key may see">{hidden}</Empty>;
  return (
    <Empty title="No topics yet">
      <p>
        A topic is a named log, split into partitions that are each copied to several brokers. Choose New topic to make
        one and watch it replicate.
      </p>
    </Empty>
  );
}
