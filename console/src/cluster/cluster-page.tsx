import { allows, onEverything } from "../../../shared/protocol/scopes.ts";
import { useApi } from "../api.ts";
import { healthOf } from "../partition/health.ts";
import { everyMs, usePolled } from "../polling.ts";
import { useCaller } from "../rights.ts";
import { NoTopics, TopicsHead } from "../topics/create-topic.tsx";
import { Card } from "../ui/layout.tsx";
import { Loaded } from "../ui/problem.tsx";
import { BrokerCard } from "./broker-card.tsx";
import { PartitionMap } from "./partition-map.tsx";
import { Summary } from "./summary.tsx";

export function ClusterPage() {
  const { admin } = useApi();
  const seesBrokers = allows(useCaller(), onEverything("describe"));
  const polled = usePolled(async () => {
    const [brokers, topics, states] = await Promise.all([
      seesBrokers ? admin.listBrokers() : undefined,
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
      <TopicsHead title="Cluster" />
      <Loaded polled={polled}>
        {({ brokers, partitions }) => (
          <>
            <Summary brokers={brokers} partitions={partitions} />
            {brokers && (
              <ul class="brokers" aria-label="Brokers">
                {brokers.map((broker) => (
                  <BrokerCard key={broker.id} broker={broker} partitions={partitions} />
                ))}
              </ul>
            )}
            <Card title="Partitions">
              {partitions.length === 0 ? <NoTopics /> : <PartitionMap partitions={partitions} />}
            </Card>
          </>
        )}
      </Loaded>
    </>
  );
}
