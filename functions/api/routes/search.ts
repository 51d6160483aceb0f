import * as z from "zod";
import { type SearchPosition, searchByKey } from "../../../engine/service/search.ts";
import { LogError } from "../../../shared/errors.ts";
import { route } from "../http/route.ts";
import { encoding, fetchedRecord, isolation, natural, nextCursor, pagingQuery, topicPath } from "../http/schemas.ts";
import { RecordList } from "../records/record-list.ts";

export const searchRoute = route({
  method: "GET",
  path: "/v1/topics/{topic}/keys",
  operationId: "searchByKey",
  tag: "Records",
  summary: "Find a key's latest record, or its history",
  description:
    "A partition is read from its end, so its matches come newest first. A request does a bounded amount of work: " +
    "while there is a `nextCursor`, the search is not over, even if no record came.",
  params: topicPath,
  query: z.object({
    key: z.string().describe("The record key, as text, or in base64 with `encoding=base64`."),
    partition: z
      .union([natural, z.literal("all")], { error: "must be a partition's number, or all" })
      .optional()
      .describe("By default the partition that the key hashes to."),
    history: z.boolean().default(false).describe("Every match. Otherwise only the newest in each partition."),
    limit: pagingQuery.shape.limit,
    cursor: pagingQuery.shape.cursor,
    isolation,
    encoding,
  }),
  response: z.object({
    records: z.array(fetchedRecord.extend({ topic: z.string(), partition: natural })),
    nextCursor,
  }),
  needs: searchByKey.needs,
  async handle({ params, query: { key, limit, cursor, encoding, ...query }, ...call }) {
    const list = new RecordList(encoding, {
      maxRecords: limit,
      wayPast: (before, source) => `with cursor=${cursorOf({ partition: source?.partition ?? 0, before })}`,
    });
    const next = await searchByKey(call, params, {
      ...query,
      key: encoding === "base64" ? fromBase64(key) : Buffer.from(key),
      resume: cursor === undefined ? undefined : positionIn(cursor),
      take: (record, partition) => list.add(record, { topic: params.topic, partition }),
    });
    return list.toResponse({ nextCursor: next && cursorOf(next) });
  },
});

function fromBase64(key: string): Buffer {
  if (z.base64().safeParse(key).success) return Buffer.from(key, "base64");
  throw new LogError("INVALID_REQUEST", "With encoding=base64 the key must be base64. In a URL, write + as %2B");
}

const cursorOf = ({ partition, before }: SearchPosition) => `${partition}-${before ?? "end"}`;

function positionIn(cursor: string): SearchPosition {
  const [, partition, before] = /^(\d{1,4})-(\d{1,15}|end)$/.exec(cursor) ?? [];
  if (!partition) throw new LogError("INVALID_REQUEST", "The cursor is not one that this route gave");
  return { partition: Number(partition), ...(before !== "end" && { before: Number(before) }) };
}
