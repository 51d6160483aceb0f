import type { PartitionState, TopicConfig } from "../../../client/types.ts";
import { counted, digits, listed } from "../format.ts";
import { links } from "../route.ts";
import { Verdict } from "../ui/layout.tsx";
import { type Health, healthLooks, healthOf, minIsrOf } from "./health.ts";

const brokersAre = (ids: readonly number[]): string =>
  ids.length === 1 ? `Broker ${ids[0]} is` : `Brokers ${listed(ids)} are`;

function meaningOf(health: Health, state: PartitionState, minIsr: number): string {
  const { leader, isr, osr, highWatermark, logEndOffset } = state;
  const waiting = logEndOffset - highWatermark;
  const standing = `${isr.length} in sync, minimum ${minIsr}`;
  const uncommitted = waiting > 0 ? ` Consumers cannot see ${counted(waiting, "record")} yet.` : "";
  switch (health) {
    case "offline":
      return "No working replica has every committed record, so there is no leader. Writes are refused until one returns.";
    case "unreadable":
      return "Every replica is missing stored data, so some records cannot be read.";
    case "damaged": {
      const damaged = state.replicas.filter((replica) => replica.damaged).map(({ broker }) => broker);
      return `${brokersAre(damaged)} missing stored data. It is copied back from another replica, if one has it.`;
    }
    case "under-min-isr":
      return `${brokersAre(osr)} out of sync. Writes with acks=all are refused and nothing commits (${standing}).${uncommitted}`;
    case "under-replicated":
      return `${brokersAre(osr)} out of sync, but writes still commit (${standing}).${uncommitted}`;
    case "healthy":
      if (isr.length === 1) return `Broker ${leader} has the only copy, so there is nothing to fail over to.`;
      return `Broker ${leader} leads. A record commits once all ${isr.length} in-sync replicas have it.${uncommitted}`;
  }
}

/** What the partition's state means for producers and consumers, in a sentence or two. */
export function Explanation({ state, config }: { state: PartitionState; config: TopicConfig }) {
  const health = healthOf(state, config);
  const { label, tone } = healthLooks[health];
  return (
    <Verdict tone={tone} title={`${label}.`}>
      {meaningOf(health, state, minIsrOf(state, config))}
      {state.targetReplicas && ` The partition is moving to brokers ${state.targetReplicas.join(", ")}.`}
    </Verdict>
  );
}

export function OpenTransaction({ state: { lastStableOffset, highWatermark } }: { state: PartitionState }) {
  if (lastStableOffset >= highWatermark) return null;
  return (
    <Verdict tone="accent" title="A transaction is open.">
      Consumers that read committed records wait at offset {digits(lastStableOffset)} until it ends. See{" "}
      <a href={links.transactions}>transactions</a>.
    </Verdict>
  );
}

export function Glossary() {
  return (
    <dl class="glossary">
      <dt>Leader</dt>
      <dd>The replica that must store each write. If its broker fails, an up-to-date follower is elected.</dd>
      <dt>Epoch</dt>
      <dd>One leader's term. Each election starts a new one, and late writes from an older one are refused.</dd>
      <dt>ISR and OSR</dt>
      <dd>The in-sync replicas, which commits wait for, and the out-of-sync ones, which rejoin once caught up.</dd>
      <dt>Log end</dt>
      <dd>The offset after a replica's last record.</dd>
      <dt>High watermark</dt>
      <dd>
        Records before it are committed: every in-sync replica has them and consumers can read them. Records past it can
        be lost in an election.
      </dd>
      <dt>Last stable offset</dt>
      <dd>Where the oldest open transaction begins. Consumers that read only committed transactions stop there.</dd>
    </dl>
  );
}
