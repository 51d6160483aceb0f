import { useContext } from "preact/hooks";
import type { Broker, PartitionState } from "../../../client/types.ts";
import { digits } from "../format.ts";
import { Slots } from "../slots.ts";
import { Badge, Facts } from "../ui/layout.tsx";

export const isWorking = ({ state, healthy }: Broker): boolean => healthy && state === "online";

export function BrokerCard({ broker, partitions }: { broker: Broker; partitions: readonly PartitionState[] }) {
  const { BrokerControls } = useContext(Slots);
  const { id, state, healthy, lastError } = broker;
  const count = (matches: (partition: PartitionState) => boolean) => digits(partitions.filter(matches).length);
  return (
    <li class="card" aria-label={`Broker ${id}`}>
      <header>
        <h2>Broker {id}</h2>
        <div class="row">
          {state !== "online" && <Badge tone="warn">{state === "draining" ? "Draining" : "Set offline"}</Badge>}
          {isWorking(broker) && <Badge tone="good">Working</Badge>}
          {!healthy && <Badge tone="bad">Failing</Badge>}
        </div>
      </header>
      <Facts
        facts={{
          Leads: count(({ leader }) => leader === id),
          "In sync": count(({ isr }) => isr.includes(id)),
          "Out of sync": count(({ osr }) => osr.includes(id)),
        }}
      />
      {BrokerControls && <BrokerControls broker={id} />}
      {!healthy && lastError && <p class="small toned bad">{lastError}</p>}
    </li>
  );
}
