import type { TopicSummary } from "../../../client/types.ts";
import { resolveConfig } from "../../../shared/protocol/topic-config.ts";
import { duration, size } from "../format.ts";
import { asError } from "../polling.ts";
import { Field } from "../ui/field.tsx";

const flag = ["true", "false"];

const choices = new Map([
  ["unclean.leader.election.enable", flag],
  ["auto.leader.rebalance.enable", flag],
  ["cleanup.policy", ["delete", "compact", "compact,delete"]],
  ["retention.basis", ["append", "record"]],
  ["compression.type", ["producer", "uncompressed", "gzip", "snappy", "lz4", "zstd"]],
  ["message.timestamp.type", ["CreateTime", "LogAppendTime"]],
]);

/** What the API would say against a value, by its own rules. */
export function refusalOf(topic: TopicSummary, name: string, text: string): string | undefined {
  try {
    resolveConfig({ [name]: text.trim() || null }, topic.replicationFactor, topic.config);
    return undefined;
  } catch (thrown) {
    return asError(thrown).message;
  }
}

/** A slip of one digit in `retention.ms` deletes records, so amounts are also shown in units that people read. */
function meaningOf(name: string, text: string): string {
  if (text.trim() === "") return "the default";
  const amount = Number(text);
  if (amount === -1 || amount >= Number.MAX_SAFE_INTEGER) return "no limit";
  if (name.endsWith(".ms")) return duration(amount);
  return name.endsWith(".bytes") ? size(amount) : "";
}

export function spelledOut(name: string, text: string): string {
  const meaning = meaningOf(name, text);
  return meaning && text ? `${text} (${meaning})` : meaning || text;
}

type Props = Readonly<{
  name: string;
  text: string;
  edited: boolean;
  refusal: string | undefined;
  readOnly: boolean;
  onEdit(text: string): void;
}>;

export function Setting({ name, text, edited, refusal, readOnly, onEdit }: Props) {
  const options = choices.get(name);
  const look = edited ? "edited" : undefined;
  return (
    <Field label={name} hint={refusal ? undefined : meaningOf(name, text)}>
      {options ? (
        <select class={look} value={text} disabled={readOnly} onChange={(event) => onEdit(event.currentTarget.value)}>
          {options.map((option) => (
            <option key={option}>{option}</option>
          ))}
        </select>
      ) : (
        <input
          class={look}
          value={text}
          readOnly={readOnly}
          aria-invalid={refusal !== undefined}
          autocomplete="off"
          onInput={(event) => onEdit(event.currentTarget.value)}
        />
      )}
      {refusal && <small class="toned bad">{refusal}</small>}
    </Field>
  );
}
