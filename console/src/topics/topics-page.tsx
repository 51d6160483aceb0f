import { useApi } from "../api.ts";
import { digits, duration } from "../format.ts";
import { everyMs, usePolled } from "../polling.ts";
import { links } from "../route.ts";
import { PageHead, Table } from "../ui/layout.tsx";
import { Loaded } from "../ui/problem.tsx";
import { CreateTopic, NoTopics } from "./create-topic.tsx";

const columns = ["Name", "Partitions", "Replication factor", "Minimum ISR", "Cleanup", "Kept for"];

export function TopicsPage() {
  const { admin } = useApi();
  const polled = usePolled(() => admin.listTopics(), everyMs.calm);
  return (
    <>
      <PageHead title="Topics">
        <CreateTopic />
      </PageHead>
      <Loaded polled={polled}>
        {(topics) => (
          <div class="card">
            {topics.length === 0 ? (
              <NoTopics />
            ) : (
              <Table columns={columns}>
                {topics.map(({ name, partitionCount, replicationFactor, config }) => (
                  <tr key={name}>
                    <td class="wraps">
                      <a href={links.topic(name)}>{name}</a>
                    </td>
                    <td>{digits(partitionCount)}</td>
                    <td>{replicationFactor}</td>
                    <td>{config["min.insync.replicas"]}</td>
                    <td>{config["cleanup.policy"]}</td>
                    <td>
                      {config["cleanup.policy"] === "compact" || config["retention.ms"] < 0
                        ? "no time limit"
                        : duration(config["retention.ms"])}
                    </td>
                  </tr>
                ))}
              </Table>
            )}
          </div>
        )}
      </Loaded>
    </>
  );
}
