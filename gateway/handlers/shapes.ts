// Helpers for the shape that most of Kafka's messages have: a list of topics, each with a list of partitions.

import { mapLimited } from "../../shared/concurrency.ts";
import type { Isolation } from "../../shared/protocol/stability.ts";

/** An element of one of a message's lists. */
export type ItemOf<Parent, List extends keyof Parent> =
  NonNullable<Parent[List]> extends readonly (infer Item)[] ? Item : never;

/** For each of the two levels, so one request makes at most 128 calls at once. */
const topicsAtOnceMax = 8;
const partitionsAtOnceMax = 16;

export function mapTopics<T, R>(topics: readonly T[], answer: (topic: T) => Promise<R>): Promise<R[]> {
  return mapLimited(topics, topicsAtOnceMax, answer);
}

export function mapPartitions<P, R>(partitions: readonly P[], answer: (partition: P) => Promise<R>): Promise<R[]> {
  return mapLimited(partitions, partitionsAtOnceMax, answer);
}

/** Kafka writes "not given" as a negative number. */
export const ifGiven = (value: number): number | undefined => (value < 0 ? undefined : value);

export const isolationOf = (level: number): Isolation => (level === 0 ? "read_uncommitted" : "read_committed");
