import type { PartitionState, TopicConfig } from "../../../client/types.ts";

/** Worst first. */
export const healths = ["offline", "unreadable", "damaged", "under-min-isr", "under-replicated", "healthy"] as const;
export type Health = (typeof healths)[number];

/** The mark tells the states apart without colour. */
export const healthLooks: Readonly<Record<Health, { label: string; tone: "good" | "warn" | "bad"; mark: string }>> = {
  offline: { label: "Offline", tone: "bad", mark: "×" },
  unreadable: { label: "Unreadable", tone: "bad", mark: "??" },
  damaged: { label: "Damaged", tone: "bad", mark: "?" },
  "under-min-isr": { label: "Below minimum ISR", tone: "bad", mark: "!!" },
  "under-replicated": { label: "Under-replicated", tone: "warn", mark: "!" },
  healthy: { label: "Fully replicated", tone: "good", mark: "" },
};

export const minIsrOf = (state: PartitionState, config: TopicConfig): number =>
  Math.min(config["min.insync.replicas"], state.replicas.length);

export function healthOf(state: PartitionState, config: TopicConfig): Health {
  if (state.leader === null) return "offline";
  if (state.replicas.every((replica) => replica.damaged)) return "unreadable";
  if (state.replicas.some((replica) => replica.damaged)) return "damaged";
  if (state.isr.length < minIsrOf(state, config)) return "under-min-isr";
  return state.osr.length > 0 ? "under-replicated" : "healthy";
}

export type Rated = Readonly<{ health: Health }>;

export const talliesOf = (partitions: readonly Rated[]) =>
  healths.map((health) => ({ health, count: partitions.filter((each) => each.health === health).length }));
