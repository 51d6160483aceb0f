// Turns `--last` and `--until` into offsets.
import { Admin } from "../../client/admin.ts";
import { endOf } from "../../client/consumer.ts";
import { fetchRecords } from "../../client/fetch.ts";
import type { RetryOptions } from "../../client/retry.ts";
import type { OffsetRange } from "../../client/topic-consumer.ts";
import type { Transport } from "../../client/transport.ts";
import type { Isolation, PartitionState } from "../../client/types.ts";
import { mapLimited } from "../../shared/concurrency.ts";

export type RangeFlags = Readonly<{ last?: number; until?: number | Date; isolation?: Isolation }>;

type Source = Readonly<{ transport: Transport; topic: string; retry: RetryOptions }>;

/** A reader that goes back through one partition. It has passed `from`, and `page` ends with the record before that. */
type Walk = {
  readonly partition: number;
  readonly until: number;
  from: number;
  page: Readonly<{ offset: number; timestamp: number }>[];
  /** Undefined at the log's start. */
  before: number | undefined;
};

const requestsMax = 8;
const pageRecordsMax = 2_000;

export async function findRanges(
  source: Source,
  states: readonly PartitionState[],
  { last, until, isolation }: RangeFlags,
): Promise<Map<number, OffsetRange>> {
  const { transport, topic, retry } = source;
  const walks = await mapLimited(states, requestsMax, async (state): Promise<Walk> => {
    const { partition, logStartOffset } = state;
    const asked =
      until instanceof Date ? await new Admin(transport, retry).offsetForTime(topic, partition, until) : until;
    const end = Math.max(logStartOffset, Math.min(asked ?? Number.POSITIVE_INFINITY, endOf(state, isolation)));
    return { partition, until: end, from: end, page: [], before: end > logStartOffset ? end : undefined };
  });
  if (last !== undefined) await walkBack(source, walks, last, isolation);
  return new Map(walks.map(({ partition, from, until }) => [partition, last ? { from, until } : { until }]));
}

/** Passes `count` records in all. Offsets order one partition only, so among several the timestamp decides. */
async function walkBack(source: Source, walks: readonly Walk[], count: number, isolation: Isolation | undefined) {
  const { transport, topic, retry } = source;
  async function refill(walk: Walk, left: number): Promise<void> {
    while (walk.page.length === 0 && walk.before !== undefined) {
      const options = { ...retry, before: walk.before, maxRecords: Math.min(left, pageRecordsMax), isolation };
      const {
        records,
        previousOffset = 0,
        logStartOffset,
      } = await fetchRecords(transport, topic, walk.partition, options);
      walk.page = records.map(({ offset, timestamp }) => ({ offset, timestamp }));
      walk.before = previousOffset > logStartOffset ? previousOffset : undefined;
    }
  }
  const nextTime = (walk: Walk) => walk.page.at(-1)?.timestamp ?? Number.NEGATIVE_INFINITY;
  await mapLimited(walks, requestsMax, (walk) => refill(walk, count));
  for (let left = count - 1; left >= 0; left--) {
    const newest = walks.reduce((best, walk) => (nextTime(walk) > nextTime(best) ? walk : best));
    const passed = newest.page.pop();
    if (!passed) return;
    newest.from = passed.offset;
    if (left > 0) await refill(newest, left);
  }
}
