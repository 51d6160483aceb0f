import { useApi } from "../api.ts";
import { digits } from "../format.ts";
import { everyMs, usePolled } from "../polling.ts";
import { links } from "../route.ts";
import { Badge, Empty, PageHead, Table } from "../ui/layout.tsx";
import { Loaded } from "../ui/problem.tsx";

export function GroupsPage() {
  const { admin } = useApi();
  const polled = usePolled(() => admin.listGroups(), everyMs.calm);
  return (
    <>
      <PageHead title="Groups" />
      <Loaded polled={polled}>
        {(groups) => (
          <div class="card">
            {groups.length === 0 ? (
              <Empty title="No consumer groups yet">
                <p>A group shares a topic's partitions among its members and remembers how far they have read.</p>
                <code>cairnlog consume TOPIC --group NAME</code>
              </Empty>
            ) : (
              <Table columns={["Name", "Protocol", "Topics", "Generation"]}>
                {groups.map(({ name, protocol, topics, generation, paused }) => (
                  <tr key={name}>
                    <td class="wraps">
                      <a href={links.group(name)}>{name}</a> {paused && <Badge tone="warn">Paused</Badge>}
                    </td>
                    <td>{protocol === "kafka" ? "Kafka" : "HTTP"}</td>
                    <td class="wraps">{topics.join(", ")}</td>
                    <td>{digits(generation)}</td>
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
