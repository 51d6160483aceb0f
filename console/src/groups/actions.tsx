import type { Group } from "../../../client/types.ts";
import { onGroup } from "../../../shared/protocol/scopes.ts";
import { useApi } from "../api.ts";
import { useLacking } from "../rights.ts";
import { goTo, links } from "../route.ts";
import { DialogButton } from "../ui/dialog.tsx";
import { Unavailable } from "../ui/layout.tsx";
import { ResetOffsets } from "./reset-offsets.tsx";

export function GroupActions({ group, onChange }: { group: Group; onChange(): void }) {
  const { admin } = useApi();
  const { name, paused, members, kafka, offsets } = group;
  const forbidden = useLacking(onGroup("admin", name));
  // Kafka's clients keep their own positions, and fetch without asking the group.
  const blocked = forbidden ?? (kafka && members.length > 0 ? "Its Kafka clients must stop first." : undefined);
  const occupied = members.length > 0 ? "The group has members." : undefined;
  const switchLabel = paused ? "Resume" : "Pause";
  return (
    <div class="actions">
      <div class="row">
        <ResetOffsets
          group={group}
          unavailable={blocked ?? (offsets.length === 0 && "It has no offsets to move.")}
          onChange={onChange}
        />
        <DialogButton
          label={switchLabel}
          unavailable={paused ? forbidden : blocked}
          title={`${switchLabel} ${name}?`}
          confirm={switchLabel}
          onConfirm={() => admin.setGroupPaused(name, !paused).then(onChange)}
        >
          <p>
            {paused
              ? "Its members go on from where they stopped."
              : "It gets no records until it is resumed. Retention goes on deleting them meanwhile."}
          </p>
        </DialogButton>
        <DialogButton
          label="Delete group"
          look="danger"
          unavailable={blocked ?? occupied}
          title={`Delete ${name}?`}
          confirm="Delete"
          danger
          onConfirm={() => admin.deleteGroup(name).then(() => goTo(links.groups))}
        >
          <p>Its offsets are deleted for good. A consumer that uses the name again starts afresh.</p>
        </DialogButton>
      </div>
      <Unavailable what={blocked ? "Changes are" : "Deleting is"} reason={blocked ?? occupied} />
    </div>
  );
}
