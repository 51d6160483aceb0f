import type { PartitionState } from "../../../client/types.ts";
import { digits } from "../format.ts";
import { type Health, healthLooks, healths } from "../partition/health.ts";
import { links } from "../route.ts";

export type RatedPartition = PartitionState & Readonly<{ topic: string; health: Health }>;

const tilesPerTopicMax = 48;

export function PartitionMap({ partitions }: { partitions: readonly RatedPartition[] }) {
  const topics = new Map<string, RatedPartition[]>();
  for (const partition of partitions) {
    const siblings = topics.get(partition.topic);
    if (siblings) siblings.push(partition);
    else topics.set(partition.topic, [partition]);
  }
  return (
    <>
      <p class="muted">Open a partition to watch its replicas.</p>
      <ul class="map">
        {[...topics].map(([topic, all]) => (
          <li key={topic}>
            <a href={links.topic(topic)}>{topic}</a>
            <div class="row">
              {worstOf(all).map((partition) => (
                <Tile key={partition.partition} {...partition} />
              ))}
              {all.length > tilesPerTopicMax && (
                <a href={links.topic(topic)}>{digits(all.length - tilesPerTopicMax)} more</a>
              )}
            </div>
          </li>
        ))}
      </ul>
    </>
  );
}

/** Where not all fit, no healthy partition takes the place of one in trouble. */
function worstOf(partitions: readonly RatedPartition[]): RatedPartition[] {
  return partitions
    .toSorted((a, b) => healths.indexOf(a.health) - healths.indexOf(b.health) || a.partition - b.partition)
    .slice(0, tilesPerTopicMax)
    .sort((a, b) => a.partition - b.partition);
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
