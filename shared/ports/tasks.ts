import type { PartitionId } from "../protocol/head.ts";

/** Work for the controller that is too long for a request or for the stream's handler. */
export type Task = Readonly<
  | { kind: "visit"; partition: PartitionId }
  | { kind: "visitMany"; partitions: readonly PartitionId[] }
  | { kind: "checkLeader"; partition: PartitionId; epoch: number; waitedMs: number }
  | { kind: "sweep" }
>;

/** A task may be lost or run twice. It only starts sooner what the sweep would do anyway. */
export interface Tasks {
  start(task: Task): Promise<void>;
}
