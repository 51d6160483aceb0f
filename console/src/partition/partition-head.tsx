import { links, type PartitionRef } from "../route.ts";
import { PageHead } from "../ui/layout.tsx";

const views = [
  ["replicas", "Replicas"],
  ["records", "Records"],
] as const;

export function PartitionHead({ view, ...ref }: PartitionRef & { view: "replicas" | "records" }) {
  const crumbs = [
    { label: "Topics", link: links.topics },
    { label: ref.topic, link: links.topic(ref.topic) },
  ];
  return (
    <PageHead title={`Partition ${ref.partition}`} crumbs={crumbs}>
      <nav class="tabs" aria-label="Views">
        {views.map(([name, label]) => (
          <a key={name} href={links[name](ref)} aria-current={name === view ? "page" : undefined}>
            {label}
          </a>
        ))}
      </nav>
    </PageHead>
  );
}
