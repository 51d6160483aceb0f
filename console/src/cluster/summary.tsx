import type { Broker } from "../../../client/types.ts";
import { counted, digits } from "../format.ts";
import { type Health, healthLooks, talliesOf } from "../partition/health.ts";
import { type Tone, Verdict } from "../ui/layout.tsx";
import { isWorking } from "./broker-card.tsx";
import type { RatedPartition } from "./partition-map.tsx";

/** `brokers` is undefined for a key that may not see them, which then says nothing about the cluster as a whole. */
type Props = Readonly<{ brokers: readonly Broker[] | undefined; partitions: readonly RatedPartition[] }>;

function headlineOf(brokers: Props["brokers"], worst: Health | undefined): [Tone, string] {
  if (brokers && !brokers.some(isWorking)) return ["bad", "No broker is working."];
  if (worst === "offline" || worst === "under-min-isr") return ["bad", "Some partitions refuse writes."];
  if (worst === "unreadable") return ["bad", "Some records cannot be read."];
  if (worst === "damaged") return ["bad", "Some replicas are damaged."];
  if (worst === "under-replicated" || (brokers && !brokers.every(isWorking))) return ["warn", "Degraded."];
  if (brokers) return ["good", "Healthy."];
  return worst ? ["good", "This key's topics are fully replicated."] : ["plain", "Health unknown."];
}

export function Summary({ brokers, partitions }: Props) {
  const tallies = talliesOf(partitions).filter(({ count }) => count > 0);
  const [tone, title] = headlineOf(brokers, tallies[0]?.health);
  return (
    <Verdict tone={tone} title={title}>
      {brokers
        ? `${brokers.filter(isWorking).length} of ${counted(brokers.length, "broker")} working. `
        : "Brokers, and topics outside this key's scopes, are hidden. "}
      {tallies.map(
        ({ health, count }) =>
          `${healthLooks[health].label}: ${digits(count)} of ${counted(partitions.length, "partition")}. `,
      )}
    </Verdict>
  );
}
