import { useState } from "preact/hooks";
import type { PartitionState } from "../../../client/types.ts";
import { digits } from "../format.ts";
import { type Health, healthLooks } from "../partition/health.ts";
import { HealthFilter } from "../partition/health-filter.tsx";
import { links } from "../route.ts";

export type RatedPartition = PartitionState & Readonly<{ topic: string; health: Health }>;

/** Every partition in trouble has a tile, but only this many of a topic's healthy ones. */
const healthyTilesMax = 48;

export function PartitionMap({ partitions }: { partitions: readonly RatedPartition[] }) {
  const [health, setHealth] = useState<Health>();
  const [name, setName] = useState("");
  const named = partitions.filter(({ topic }) => topic.toLowerCase().includes(name.trim().toLowerCase()));
  const topics = new Map<string, RatedPartition[]>();
  for (const partition of named.filter((each) => !health || each.health === health)) {
    const siblings = topics.get(partition.topic);
    if (siblings) siblings.push(partition);
    else topics.set(partition.topic, [partition]);
  }
  return (
    <>
      <div class="row apart">
        <HealthFilter partitions={named} chosen={health} onChoose={setHealth} />
        <input
          type="search"
          aria-label="Filter by topic"
          placeholder="Filter by topic"
          onInput={(event) => setName(event.currentTarget.value)}
        />
      </div>
      <ul class="map">
        {[...topics].map(([topic, all]) => (
          <TopicTiles key={topic} topic={topic} all={all} />
        ))}
      </ul>
      <p class="small muted">{topics.size > 0 ? "Open a partition to watch its replicas." : "No partition matches."}</p>
    </>
  );
}

function TopicTiles({ topic, all }: { topic: string; all: readonly RatedPartition[] }) {
  const leftOut = new Set(all.filter(({ health }) => health === "healthy").slice(healthyTilesMax));
  return (
    <li>
      <a href={links.topic(topic)}>{topic}</a>
      <div class="row">
        {all.map((partition) => !leftOut.has(partition) && <Tile key={partition.partition} {...partition} />)}
        {leftOut.size > 0 && <a href={links.topic(topic)}>{digits(leftOut.size)} more, all fully replicated</a>}
      </div>
    </li>
  );
}

function Tile({ topic, partition, health }: RatedPartition) {
  const { label, tone, mark } = healthLooks[health];
  const name = `${topic} partition ${partition}: ${label}`;
  return (
    <a class={`tile ${tone}`} href={links.replicas({ topic, partition })} title={name} aria-label={name}>
      {partition}
      {mark && <sup>{mark}</sup>}
    </a>
  );
}
