import { useApi } from "../api.ts";
import { everyMs, usePolled } from "../polling.ts";
import { Card } from "../ui/layout.tsx";
import { Loaded } from "../ui/problem.tsx";
import { ConfigForm } from "./config-form.tsx";
import { TopicHead } from "./topic-head.tsx";

export function ConfigPage({ name }: { name: string }) {
  const { admin } = useApi();
  const polled = usePolled(() => admin.describeTopic(name), everyMs.calm);
  return (
    <>
      <TopicHead topic={name} view="Config" />
      <Loaded polled={polled}>
        {(topic) => (
          <Card title="Config">
            <ConfigForm key={topic.id} topic={topic} onChange={polled.refresh} />
          </Card>
        )}
      </Loaded>
    </>
  );
}
