import { useRef } from "preact/hooks";
import { onTopic } from "../../../shared/protocol/scopes.ts";
import { PartitionHead } from "../partition/partition-head.tsx";
import { useLacking } from "../rights.ts";
import { type LogRef, links } from "../route.ts";
import { TopicHead } from "../topics/topic-head.tsx";
import { Button } from "../ui/button.tsx";
import { Card, Empty } from "../ui/layout.tsx";
import { Browser } from "./browser.tsx";
import { FindForm } from "./find-form.tsx";
import { KeyHistory } from "./key-history.tsx";
import { ProduceForm } from "./produce-form.tsx";
import { viewIn } from "./view.ts";

export function RecordsPage({ query, ...log }: LogRef & { query: string }) {
  const { topic, partition } = log;
  const produceCard = useRef<HTMLDivElement>(null);
  return (
    <>
      {partition === undefined ? (
        <TopicHead topic={topic} view="Records" />
      ) : (
        <PartitionHead topic={topic} partition={partition} view="Records" />
      )}
      {/* On a narrow screen the form is below the records. */}
      <Button look="to-produce" onClick={() => produceCard.current?.querySelector("input")?.focus()}>
        Produce a record ↓
      </Button>
      <div class="columns slim">
        <section class="card" aria-label="Records">
          <Reading log={log} query={new URLSearchParams(query)} />
        </section>
        <div ref={produceCard}>
          <Card title="Produce">
            <ProduceForm {...log} />
          </Card>
        </div>
      </div>
    </>
  );
}

function Reading({ log, query }: { log: LogRef; query: URLSearchParams }) {
  const forbidden = useLacking(onTopic("consume", log.topic));
  if (forbidden) return <Empty title="Records are hidden">{forbidden}</Empty>;
  const view = viewIn(query, log);
  if (!view) {
    return (
      <Empty title="This link names no position in the log">
        <a href={links.records(log)}>Go to the newest records</a>
      </Empty>
    );
  }
  return (
    <>
      <FindForm log={log} query={query} />
      {query.has("key") ? (
        <KeyHistory topic={log.topic} query={query} />
      ) : (
        <Browser log={log} view={view} query={query} />
      )}
    </>
  );
}
