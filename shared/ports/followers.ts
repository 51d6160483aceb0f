import type { BrokerId, PartitionId } from "../protocol/head.ts";
import type { StoreFailure } from "../store-error.ts";

export type StoreRequest = Readonly<{ broker: BrokerId; key: string; bytes: Uint8Array }>;

export type CatchUpRequest = Readonly<{
  broker: BrokerId;
  partition: PartitionId;
  /** `records` stops once the replica holds the whole log; `segments` also mirrors the leader's segments. */
  goal: "records" | "segments";
  budgetMs: number;
}>;

/** The follower's own store failed, which is the only failure that may count against a replica. */
export type StoreFailed = Readonly<{ kind: "storeFailed"; failure: StoreFailure; reason: string }>;

export type StoreReply = Readonly<{ kind: "stored" }> | StoreFailed;

export type CatchUpReply = Readonly<{ kind: "caughtUp" } | { kind: "unfinished"; reason: string }> | StoreFailed;

/** The follower role, wherever it runs. A rejection says that the function failed, and nothing about its store. */
export interface Followers {
  store(request: StoreRequest): Promise<StoreReply>;
  /** Settles within the request's budget plus `followerCallSlackMs`. */
  catchUp(request: CatchUpRequest): Promise<CatchUpReply>;
}

/** Room for a cold start and the answer's way back. */
export const followerCallSlackMs = 5_000;
