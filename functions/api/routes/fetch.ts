import * as z from "zod";
import { type Fetched, recordsOf } from "../../../engine/leader/fetch.ts";
import type { Scan } from "../../../engine/leader/scan-backwards.ts";
import type { Call, PartitionName } from "../../../engine/service/call.ts";
import { fetchPartition } from "../../../engine/service/fetch.ts";
import { fetchBackwards } from "../../../engine/service/search.ts";
import { LogError } from "../../../shared/errors.ts";
import { joinBatches } from "../../../shared/kafka/batch.ts";
import { limits } from "../../../shared/limits.ts";
import { lastStableOffset } from "../../../shared/protocol/stability.ts";
import { mediaTypeOf } from "../http/body.ts";
import { respond } from "../http/respond.ts";
import { route } from "../http/route.ts";
import { brokerId, encoding, fetchedRecord, isolation, natural, partitionPath, waitMs } from "../http/schemas.ts";
import { onlyForKafka, RecordList } from "../records/record-list.ts";
import { batchType, binary } from "../records/schemas.ts";

export const fetchRoute = route({
  method: "GET",
  path: "/v1/topics/{topic}/partitions/{partition}/records",
  operationId: "fetchRecords",
  tag: "Records",
  summary: "Fetch committed records",
  description:
    `With \`Accept: ${batchType}\` the body is whole Kafka v2 batches, so skip the records before the header ` +
    "`Cairnlog-Start-Offset`. The other fields are then the headers `Cairnlog-Next-Offset`, " +
    "`Cairnlog-Last-Stable-Offset`, `Cairnlog-High-Watermark`, `Cairnlog-Log-Start-Offset` and `Cairnlog-Leader-Epoch`.",
  params: partitionPath,
  query: z.object({
    offset: z
      .union([z.int(), z.enum(["earliest", "latest"])], { error: "must be a whole number, earliest or latest" })
      .optional()
      .describe("By default `earliest`."),
    before: z
      .union([natural, z.literal("latest")], { error: "must be a whole number, or latest" })
      .optional()
      .describe("In place of `offset`: the last records before this offset, oldest first, in JSON."),
    maxRecords: z.int().min(1).default(500),
    maxBytes: natural.optional().describe("The most bytes of records. The first is returned whatever its size."),
    waitMs,
    replica: brokerId.optional().describe("Read this broker's copy and no other."),
    leaderEpoch: natural
      .optional()
      .describe("From the fetch that gave this `offset`. A truncation below it is LOG_TRUNCATED."),
    isolation,
    encoding,
  }),
  response: z.object({
    records: z.array(fetchedRecord),
    nextOffset: natural,
    previousOffset: natural
      .optional()
      .describe("With `before`: the `before` of the page of older records. At `logStartOffset` there are none."),
    lastStableOffset: natural.describe("`read_committed` reads up to here."),
    highWatermark: natural,
    logStartOffset: natural,
    leaderEpoch: natural,
  }),
  otherAnswers: { 200: { [batchType]: binary } },
  needs: fetchPartition.needs,
  async handle({ request, params, query: { encoding, before, ...query }, ...call }) {
    if (before !== undefined) {
      refuseForwardOptions(request, query);
      const list = new RecordList(encoding, { ...query, wayPast: (offset) => `with before=${offset}` });
      return lastBefore(call, params, { ...query, before: before === "latest" ? Infinity : before }, list);
    }
    const { offset = "earliest", maxBytes = Infinity } = query;
    const fetched = await fetchPartition(call, params, { ...query, offset, maxBytes });
    return wantsBatches(request) ? asBatches(fetched) : asJson(fetched, new RecordList(encoding, query));
  },
});

function refuseForwardOptions(
  request: Request,
  { offset, leaderEpoch, waitMs }: Readonly<Record<string, unknown>>,
): void {
  const option =
    (offset !== undefined && "offset") ||
    (leaderEpoch !== undefined && "leaderEpoch") ||
    (waitMs !== 0 && "waitMs") ||
    (wantsBatches(request) && `Accept: ${batchType}`);
  if (option) throw new LogError("INVALID_REQUEST", `A fetch with before cannot also have ${option}`);
}

async function lastBefore(
  call: Call,
  partition: PartitionName,
  { maxRecords, ...query }: Pick<Scan, "before" | "replica" | "isolation"> & Readonly<{ maxRecords: number }>,
  list: RecordList,
): Promise<Response> {
  const { head, from, to } = await fetchBackwards(call, partition, {
    ...query,
    records: maxRecords,
    take: (record) => list.add(record),
    isFull: () => list.count === maxRecords,
  });
  list.reverse();
  return list.toResponse({
    previousOffset: from,
    nextOffset: to,
    lastStableOffset: lastStableOffset(head),
    highWatermark: head.hw,
    logStartOffset: head.visibleStart,
    leaderEpoch: head.leaderEpoch,
  });
}

function wantsBatches(request: Request): boolean {
  const ranges = request.headers.get("accept")?.split(",") ?? [];
  const quality = (type: string) => {
    const range = ranges.find((candidate) => mediaTypeOf(candidate) === type);
    return range === undefined ? 0 : Number(/;\s*q=([\d.]+)/i.exec(range)?.[1] ?? 1);
  };
  return quality(batchType) > 0 && quality(batchType) >= quality("application/json");
}

function asJson(fetched: Fetched, list: RecordList): Response {
  const { lastStableOffset, highWatermark, logStartOffset, leaderEpoch } = fetched;
  let { nextOffset } = fetched;
  for (const record of recordsOf(fetched)) {
    if (list.add(record)) continue;
    nextOffset = record.offset;
    break;
  }
  return list.toResponse({ nextOffset, lastStableOffset, highWatermark, logStartOffset, leaderEpoch });
}

function asBatches(fetched: Fetched): Response {
  const large = fetched.batches.find(({ bytes }) => bytes.length > limits.storedBatchBytesMax);
  if (large) throw onlyForKafka(`The batch at offset ${large.baseOffset}`, `from offset ${large.endOffset}`);
  return respond(joinBatches(fetched.batches), 200, {
    "content-type": batchType,
    "cairnlog-start-offset": String(fetched.startOffset),
    "cairnlog-next-offset": String(fetched.nextOffset),
    "cairnlog-last-stable-offset": String(fetched.lastStableOffset),
    "cairnlog-high-watermark": String(fetched.highWatermark),
    "cairnlog-log-start-offset": String(fetched.logStartOffset),
    "cairnlog-leader-epoch": String(fetched.leaderEpoch),
  });
}
