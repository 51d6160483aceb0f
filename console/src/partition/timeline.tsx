import { partitionPath } from "../../../client/admin.ts";
import type { PartitionEvent } from "../../../client/types.ts";
import { useApi } from "../api.ts";
import { dateTime } from "../format.ts";
import { everyMs, usePolled } from "../polling.ts";
import type { PartitionRef } from "../route.ts";
import { Empty, type Tone } from "../ui/layout.tsx";
import { Loaded } from "../ui/problem.tsx";

const eventsShownMax = 20;

function headlineOf({ type, broker }: PartitionEvent): [Tone, string] {
  switch (type) {
    case "election":
      return ["accent", `Broker ${broker} became the leader`];
    case "offline":
      return ["bad", "The partition went offline"];
    case "shrink":
      return ["warn", `Broker ${broker} left the ISR`];
    case "expand":
      return ["good", `Broker ${broker} joined the ISR`];
    case "reset":
      return ["warn", `Broker ${broker} began a new copy`];
    case "reassign":
      return ["accent", "The replicas were reassigned"];
    case "damage":
      return ["bad", `Damage was found on broker ${broker}`];
    case "repair":
      return ["good", `Broker ${broker} was repaired`];
    case "retention":
      return ["plain", "Retention deleted records"];
    default:
      return ["plain", type];
  }
}

export function Timeline({ topic, partition }: PartitionRef) {
  const { transport } = useApi();
  const path = `${partitionPath(topic, partition)}/events`;
  const polled = usePolled(
    () => transport.request<{ events: PartitionEvent[] }>({ method: "GET", path, query: { limit: eventsShownMax } }),
    everyMs.live,
  );
  return (
    <Loaded polled={polled}>
      {({ events }) =>
        events.length === 0 ? (
          <Empty title="Nothing has happened lately">
            <p>
              Elections, replicas that leave or join the ISR, repairs and deletions by retention appear here, newest
              first.
            </p>
          </Empty>
        ) : (
          <ol class="timeline">{events.map(entryOf)}</ol>
        )
      }
    </Loaded>
  );
}

function entryOf(event: PartitionEvent) {
  const [tone, headline] = headlineOf(event);
  return (
    <li class={tone}>
      <b>{headline}</b>{" "}
      <span class="small muted">
        epoch {event.leaderEpoch}, <time>{dateTime(event.time)}</time>
      </span>
      <p class="muted">{event.reason}</p>
    </li>
  );
}
