import type { GroupOffset } from "../../../client/types.ts";
import { digits } from "../format.ts";

export const protocolOf = (protocol: "http" | "kafka", push: boolean): string =>
  push ? "Push" : protocol === "kafka" ? "Kafka" : "HTTP";

/** Lag in topics that the key may not see is not counted, so a sum that leaves some out is only a lower bound. */
export function lagOf(lag: number, hiddenTopics: number): string {
  if (hiddenTopics === 0) return digits(lag);
  return lag === 0 ? "Hidden" : `At least ${digits(lag)}`;
}

type Reset = NonNullable<GroupOffset["lastReset"]>;

const causes: Readonly<Record<Reset["reason"], string>> = {
  reset: "on request",
  retention: "because records were deleted",
  truncation: "because the log was truncated",
  "out-of-range": "because it was past the log's end",
};

export const moveOf = ({ from, offset, reason }: Reset): string =>
  `${from === null ? "" : `from ${digits(from)} `}to ${digits(offset)} ${causes[reason]}`;
