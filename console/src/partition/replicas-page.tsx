import { useContext } from "preact/hooks";
import { useApi } from "../api.ts";
import { digits } from "../format.ts";
import { everyMs, usePolled } from "../polling.ts";
import type { PartitionRef } from "../route.ts";
import { Slots } from "../slots.ts";
import { Card, Facts } from "../ui/layout.tsx";
import { Loaded } from "../ui/problem.tsx";
import { Explanation, Glossary, OpenTransaction } from "./explanation.tsx";
import { PartitionHead } from "./partition-head.tsx";
import { Picture } from "./picture.tsx";
import { Timeline } from "./timeline.tsx";

/** Describing a topic reads all its partitions, and only its config is needed here. */
const configEveryMs = 30_000;

export function ReplicasPage({ topic, partition }: PartitionRef) {
  const { admin } = useApi();
  const { PartitionControls } = useContext(Slots);
  const polled = usePolled(() => admin.describePartition(topic, partition), everyMs.live);
  const config = usePolled(() => admin.describeTopic(topic), configEveryMs, polled.data?.topicId).data?.config;
  return (
    <>
      <PartitionHead view="Replicas" topic={topic} partition={partition} />
      <Loaded polled={polled}>
        {(state) => (
          <>
            <section class="card" aria-label="Replicas">
              <header>
                <Facts
                  facts={{
                    Leader: state.leader === null ? "none" : `Broker ${state.leader}`,
                    Epoch: digits(state.leaderEpoch),
                    "In sync (ISR)": state.isr.join(", ") || "none",
                    "Out of sync (OSR)": state.osr.join(", ") || "none",
                    "Log start": digits(state.logStartOffset),
                    "Last stable offset": digits(state.lastStableOffset),
                  }}
                />
                {PartitionControls && <PartitionControls topic={topic} partition={partition} />}
              </header>
              <Picture state={state} />
              {config && <Explanation state={state} config={config} />}
              <OpenTransaction state={state} />
            </section>
            <div class="columns">
              <Card title="Events">
                <Timeline topic={topic} partition={partition} />
              </Card>
              <Card title="Reading the picture">
                <Glossary />
              </Card>
            </div>
          </>
        )}
      </Loaded>
    </>
  );
}
