import { quote } from "../../errors.ts";
import { limits } from "../../limits.ts";
import { type Isolation, isolations } from "../stability.ts";
import { checkTopicName } from "../topic.ts";
import { groupLimits } from "./group.ts";
import { checkGroupName } from "./name.ts";

/** How an event writes a header's bytes: from 0 to 255, or as Amazon MSK does, from -128 to 127. */
export const headerByteForms = ["unsigned", "signed"] as const;
export type HeaderBytes = (typeof headerByteForms)[number];

/** A function that records are pushed to. */
export type PushConsumer = Readonly<{
  group: string;
  topics: readonly string[];
  /** The handler, as the adapter that calls it knows it. */
  target: string;
  /** The longest that the handler can run. */
  timeoutMs: number;
  batchSize?: number;
  startingPosition?: "earliest" | "latest";
  /** How often a record that fails on its own is tried again before it counts as poison. */
  retryAttempts?: number;
  deadLetterTopic?: string;
  headerBytes?: HeaderBytes;
  /** The topics that the handler may return records for. They are committed together with its offset. */
  outputTopics?: readonly string[];
  /** By default `read_committed`. */
  isolation?: Isolation;
}>;

export type Consumer = PushConsumer &
  Required<Pick<PushConsumer, "batchSize" | "startingPosition" | "retryAttempts" | "headerBytes">>;

/** How much longer than its handler's timeout one run of the push function may take. */
export const pushRunOverheadMs = 60_000;

/** The push function waits for the handler, and has Lambda's 15 minutes itself. */
export const handlerTimeoutMsMax = 15 * 60_000 - pushRunOverheadMs;

const retryAttemptsMax = 10_000;

/** Fills in the defaults, and throws if the settings could not work. */
export function resolveConsumer(given: PushConsumer): Consumer {
  const { group, batchSize = 100, startingPosition = "earliest", retryAttempts = 3, deadLetterTopic } = given;
  const { headerBytes = "unsigned", outputTopics, isolation } = given;
  const topics = [...new Set(given.topics)];
  checkGroupName(group);
  for (const topic of [...topics, ...(outputTopics ?? [])]) checkTopicName(topic);
  if (deadLetterTopic !== undefined) checkTopicName(deadLetterTopic);

  const refusal = (problem: string) => new Error(`The consumer of group ${quote(group)}: ${problem}`);
  const checkRange = (what: string, value: number, min: number, max: number): void => {
    if (Number.isInteger(value) && value >= min && value <= max) return;
    throw refusal(`${what} must be a whole number from ${min} to ${max}, not ${value}`);
  };
  checkRange("the number of topics", topics.length, 1, groupLimits.topicsMax);
  checkRange("batchSize", batchSize, 1, limits.recordsPerRequestMax);
  checkRange("retryAttempts", retryAttempts, 0, retryAttemptsMax);
  checkRange("the handler's timeout in milliseconds", given.timeoutMs, 1, handlerTimeoutMsMax);
  if (startingPosition !== "earliest" && startingPosition !== "latest") {
    throw refusal(`startingPosition must be earliest or latest, not ${quote(String(startingPosition))}`);
  }
  if (!headerByteForms.includes(headerBytes)) {
    throw refusal(`headerBytes must be ${headerByteForms.join(" or ")}, not ${quote(String(headerBytes))}`);
  }
  if (outputTopics) checkRange("the number of outputTopics", outputTopics.length, 1, limits.topicsPerRequestMax);
  if (isolation !== undefined && !isolations.includes(isolation)) {
    throw refusal(`isolation must be ${isolations.join(" or ")}, not ${quote(String(isolation))}`);
  }
  if (deadLetterTopic !== undefined && topics.includes(deadLetterTopic)) {
    throw refusal(`it reads its own deadLetterTopic ${quote(deadLetterTopic)}, so a poison record would never rest`);
  }
  return { ...given, topics, batchSize, startingPosition, retryAttempts, headerBytes };
}
