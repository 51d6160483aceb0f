import { useState } from "preact/hooks";
import { partitionPath } from "../../../client/admin.ts";
import { CairnlogError } from "../../../client/errors.ts";
import { onTopic } from "../../../shared/protocol/scopes.ts";
import { useApi } from "../api.ts";
import { digits } from "../format.ts";
import { usePolled } from "../polling.ts";
import { useLacking } from "../rights.ts";
import type { PartitionRef } from "../route.ts";
import { Button } from "../ui/button.tsx";

const sendEveryMs = 500;

/** Writes sample records, so that there is something to replicate. */
export function Traffic(ref: PartitionRef) {
  const [sending, setSending] = useState(false);
  const [acks, setAcks] = useState("all");
  const unavailable = useLacking(onTopic("produce", ref.topic));
  return (
    <div class="row traffic">
      {unavailable && <span class="small muted">{unavailable}</span>}
      {sending && <Sender {...ref} acks={acks} />}
      <select aria-label="Acknowledgement" value={acks} onChange={(event) => setAcks(event.currentTarget.value)}>
        <option value="all">acks=all</option>
        <option value="1">acks=1</option>
      </select>
      <Button unavailable={unavailable} look={sending ? undefined : "primary"} onClick={() => setSending(!sending)}>
        {sending ? "Stop sending" : "Send sample records"}
      </Button>
    </div>
  );
}

function Sender({ topic, partition, acks }: PartitionRef & { acks: string }) {
  const { transport } = useApi();
  const path = `${partitionPath(topic, partition)}/records`;
  const { data: acknowledged = 0, error } = usePolled<number>(async (count = 0) => {
    const body = { key: "sample", value: { sample: count + 1 } };
    await transport.request({ method: "POST", path, query: { acks }, body });
    return count + 1;
  }, sendEveryMs);
  return error ? (
    <span class="small toned bad" title={error.message}>
      {error instanceof CairnlogError ? error.code : error.message}
    </span>
  ) : (
    <span class="small muted">{digits(acknowledged)} acknowledged</span>
  );
}
