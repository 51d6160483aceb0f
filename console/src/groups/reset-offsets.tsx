import { useState } from "preact/hooks";
import type { GroupReset } from "../../../client/admin.ts";
import type { Group, ResetOffset } from "../../../client/types.ts";
import { useApi } from "../api.ts";
import { counted, digits, labelOf, sum } from "../format.ts";
import { exampleTime, readOffset, readTime } from "../typed.ts";
import type { ReadField } from "../ui/action.ts";
import { Button, type ButtonProps } from "../ui/button.tsx";
import { FormDialog } from "../ui/dialog.tsx";
import { Field } from "../ui/field.tsx";
import { Literal } from "../ui/literal.tsx";
import { Table } from "../ui/table.tsx";

type Props = Readonly<{ group: Group; onChange(): void }>;

export function ResetOffsets({ unavailable, ...props }: Props & ButtonProps) {
  const [open, setOpen] = useState(false);
  return (
    <>
      <Button aria-haspopup="dialog" unavailable={unavailable} onClick={() => setOpen(true)}>
        Reset offsets
      </Button>
      {open && <ResetDialog {...props} onClose={() => setOpen(false)} />}
    </>
  );
}

function resetOf(field: ReadField): GroupReset {
  const [target, partition] = [field("target"), field("partition")];
  const to =
    target === "offset" ? readOffset(field("at")) : target === "time" ? new Date(readTime(field("at"))) : target;
  return { topic: field("topic") || undefined, partition: partition ? Number(partition) : undefined, to };
}

/** The first confirmation is a dry run. Only the very request that was previewed is then carried out. */
function ResetDialog({ group, onChange, onClose }: Props & { onClose(): void }) {
  const { admin } = useApi();
  const topics = [...new Set(group.offsets.map(({ topic }) => topic))];
  const offersAll = topics.length > 1 && group.hiddenTopics === 0;
  const [topic, setTopic] = useState(offersAll ? "" : topics[0]);
  const [target, setTarget] = useState("earliest");
  const [preview, setPreview] = useState<{ json: string; offsets: readonly ResetOffset[] }>();

  async function confirm(field: ReadField) {
    const reset = resetOf(field);
    const json = JSON.stringify(reset);
    if (preview?.json === json) return admin.resetGroup(group.name, reset).then(onChange);
    setPreview({ json, offsets: await admin.resetGroup(group.name, { ...reset, dryRun: true }) });
    return "stay";
  }

  return (
    <FormDialog
      title="Reset offsets"
      confirm={preview ? "Reset" : "Preview"}
      danger={!!preview}
      wide
      onConfirm={confirm}
      onClose={onClose}
    >
      <p>Rewind the group to read records again, or skip ahead. Running members go on from the new offsets.</p>
      <div class="settings" onInput={() => setPreview(undefined)}>
        <Field label="Topic">
          <select name="topic" onInput={(event) => setTopic(event.currentTarget.value)}>
            {offersAll && <option value="">All of the group's</option>}
            {topics.map((name) => (
              <option key={name}>{name}</option>
            ))}
          </select>
        </Field>
        <Field label="Partition">
          <input name="partition" type="number" min={0} placeholder="All" disabled={!topic} />
        </Field>
        <Field label="Move to">
          <select name="target" onInput={(event) => setTarget(event.currentTarget.value)}>
            <option value="earliest">The earliest record</option>
            <option value="latest">The end of the log</option>
            <option value="offset">An offset</option>
            <option value="time">A time</option>
          </select>
        </Field>
        {(target === "offset" || target === "time") && (
          <Field key={target} label={target === "time" ? "Time" : "Offset"}>
            <input name="at" required autocomplete="off" placeholder={target === "time" ? exampleTime : "120"} />
          </Field>
        )}
      </div>
      {preview && <Preview group={group} offsets={preview.offsets} />}
    </FormDialog>
  );
}

const clampNotes = { start: "The log starts here", end: "The log ends here" };

function Preview({ group, offsets }: { group: Group; offsets: readonly ResetOffset[] }) {
  const present = new Map(group.offsets.map((it) => [labelOf(it), it.offset + it.deletedUnread]));
  const moves = offsets.map((it) => ({ ...it, by: it.offset - (present.get(labelOf(it)) ?? it.offset) }));
  const again = sum(moves.map(({ by }) => Math.max(0, -by)));
  const skipped = sum(moves.map(({ by }) => Math.max(0, by)));
  return (
    <>
      <p role="status">
        <b>
          The group would read {counted(again, "offset")} again, and skip {digits(skipped)}.
        </b>
      </p>
      <Table
        rows={moves}
        keyOf={labelOf}
        columns={{
          Partition: (move) => <Literal text={labelOf(move)} />,
          Now: ({ previous }) => (previous === null ? "none" : digits(previous)),
          After: ({ offset }) => digits(offset),
          Note: moves.some(({ clamped }) => clamped) && (({ clamped }) => clamped && clampNotes[clamped]),
        }}
      />
    </>
  );
}
