import { links, type PartitionRef } from "../route.ts";
import { PageHead, Tabs } from "../ui/layout.tsx";

export function PartitionHead({ view, ...ref }: PartitionRef & { view: "Replicas" | "Records" }) {
  const crumbs = [
    { label: "Topics", link: links.topics },
    { label: ref.topic, link: links.topic(ref.topic) },
  ];
  return (
    <PageHead title={`Partition ${ref.partition}`} crumbs={crumbs}>
      <Tabs tabs={{ Replicas: links.replicas(ref), Records: links.records(ref) }} current={view} />
    </PageHead>
  );
}
