import { LogError } from "../../shared/errors.ts";
import type { Head } from "../../shared/protocol/head.ts";

/** A Kafka client named another leader epoch than the partition's. It then checks whether the log was truncated. */
export class WrongLeaderEpoch extends LogError {
  readonly isAhead: boolean;

  constructor(head: Head, epoch: number) {
    super("LEADER_NOT_AVAILABLE", `the leader epoch is ${head.leaderEpoch}, not ${epoch}`);
    this.isAhead = epoch > head.leaderEpoch;
  }
}

export function checkLeaderEpoch(head: Head, epoch: number | undefined): void {
  if (epoch !== undefined && epoch !== head.leaderEpoch) throw new WrongLeaderEpoch(head, epoch);
}
