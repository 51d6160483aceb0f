import { links } from "../route.ts";
import { PageHead, Tabs } from "../ui/layout.tsx";

export function TopicHead({ topic, view }: { topic: string; view: "Partitions" | "Records" | "Config" }) {
  const tabs = { Partitions: links.topic(topic), Records: links.records({ topic }), Config: links.config(topic) };
  return (
    <PageHead title={topic} crumbs={[{ label: "Topics", link: links.topics }]}>
      <Tabs tabs={tabs} current={view} />
    </PageHead>
  );
}
