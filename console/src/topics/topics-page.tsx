import type { TopicConfig } from "../../../client/types.ts";
import { useApi } from "../api.ts";
import { digits, duration } from "../format.ts";
import { everyMs, usePolled } from "../polling.ts";
import { links } from "../route.ts";
import { Literal } from "../ui/literal.tsx";
import { Loaded } from "../ui/problem.tsx";
import { Table } from "../ui/table.tsx";
import { NoTopics, TopicsHead } from "./create-topic.tsx";

const keptFor = (config: TopicConfig): string =>
  config["cleanup.policy"] === "compact" || config["retention.ms"] < 0
    ? "no time limit"
    : duration(config["retention.ms"]);

export function TopicsPage() {
  const { admin } = useApi();
  const polled = usePolled(() => admin.listTopics(), everyMs.calm);
  return (
    <>
      <TopicsHead title="Topics" />
      <Loaded polled={polled}>
        {(topics) => (
          <div class="card">
            {topics.length === 0 ? (
              <NoTopics />
            ) : (
              <Table
                rows={topics}
                keyOf={({ name }) => name}
                columns={{
                  Name: ({ name }) => (
                    <a href={links.topic(name)}>
                      <Literal text={name} />
                    </a>
                  ),
                  Partitions: ({ partitionCount }) => digits(partitionCount),
                  "Replication factor": ({ replicationFactor }) => replicationFactor,
                  "Minimum ISR": ({ config }) => config["min.insync.replicas"],
                  Cleanup: ({ config }) => config["cleanup.policy"],
                  "Kept for": ({ config }) => keptFor(config),
                }}
              />
            )}
          </div>
        )}
      </Loaded>
    </>
  );
}
