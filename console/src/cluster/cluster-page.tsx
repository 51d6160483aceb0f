import type { Broker } from "../../../client/types.ts";
import { unlessForbidden, useApi } from "../api.ts";
import { counted, digits } from "../format.ts";
import { healthLooks, healthOf, healths } from "../partition/health.ts";
import { everyMs, usePolled } from "../polling.ts";
import { CreateTopic, NoTopics } from "../topics/create-topic.tsx";
import { Card, PageHead, Verdict } from "../ui/layout.tsx";
import { Loaded } from "../ui/problem.tsx";
import { BrokerCard } from "./broker-card.tsx";
import { PartitionMap, type RatedPartition } from "./partition-map.tsx";

export function ClusterPage() {
  const { admin } = useApi();
  const polled = usePolled(async () => {
    const [brokers = [], topics, states] = await Promise.all([
      unlessForbidden(admin.listBrokers()),
      admin.listTopics(),
      admin.listPartitions(),
    ]);
    const configs = new Map(topics.map(({ name, config }) => [name, config]));
    const partitions = states.flatMap((state) => {
      const config = configs.get(state.topic);
      return config ? [{ ...state, health: healthOf(state, config) }] : [];
    });
    return { brokers, partitions };
  }, everyMs.calm);
  return (
    <>
      <PageHead title="Cluster">
        <CreateTopic />
      </PageHead>
      <Loaded polled={polled}>
        {({ brokers, partitions }) => (
          <>
            <Summary brokers={brokers} partitions={partitions} />
            <ul class="brokers" aria-label="Brokers">
              {brokers.map((broker) => (
                <BrokerCard key={broker.id} broker={broker} partitions={partitions} />
              ))}
            </ul>
            <Card title="Partitions">
              {partitions.length === 0 ? <NoTopics /> : <PartitionMap partitions={partitions} />}
            </Card>
          </>
        )}
      </Loaded>
    </>
  );
}

function Summary({ brokers, partitions }: { brokers: readonly Broker[]; partitions: readonly RatedPartition[] }) {
  const tallies = healths
    .map((health) => ({ ...healthLooks[health], count: partitions.filter((each) => each.health === health).length }))
    .filter(({ count }) => count > 0);
  const working = brokers.filter(({ healthy }) => healthy).length;
  const worst = tallies[0]?.tone ?? "good";
  const tone = worst === "good" && working < brokers.length ? "warn" : worst;
  const title = { good: "Healthy.", warn: "Degraded.", bad: "Some partitions refuse writes." }[tone];
  return (
    <Verdict tone={tone} title={title}>
      {brokers.length > 0
        ? `${working} of ${counted(brokers.length, "broker")} working. `
        : "This key sees no brokers, and only its own topics. "}
      {tallies.map(({ label, count }) => `${label}: ${digits(count)} of ${counted(partitions.length, "partition")}. `)}
    </Verdict>
  );
}
