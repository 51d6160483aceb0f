import * as z from "zod";
import * as service from "../../../engine/service/transactions.ts";
import { limits } from "../../../shared/limits.ts";
import { memoryOfRecords } from "../../../shared/work-budget.ts";
import { parseJson } from "../http/body.ts";
import { parse } from "../http/parse.ts";
import { jsonResponse } from "../http/respond.ts";
import { type Route, route } from "../http/route.ts";
import { natural, nextCursor, pagingQuery, topicName } from "../http/schemas.ts";
import { idempotencyKeyIn } from "../records/producing.ts";
import { readTransaction } from "../records/read-transaction.ts";
import { newRecord, produceHeaders, produceQuery } from "../records/schemas.ts";
import { groupName, memberId, onePerPartition, sentOffset, topicPartition } from "./groups-schemas.ts";

const tag = "Transactions";

const groupField = z.strictObject({
  group: z
    .strictObject({
      name: groupName,
      memberId: memberId.optional().describe("It must own the partitions. Without it the group must have no members."),
      offsets: onePerPartition(
        sentOffset.extend({ from: natural.describe("Where the input was read from. The group must still be there.") }),
      )
        .min(1)
        .describe("A poll gives these as `consumed`."),
    })
    .optional(),
});

const transaction = z
  .object({
    producerId: natural,
    producerEpoch: natural,
    transactionalId: z.string().nullable().describe("Null for a transaction that was sent in one request."),
    state: z.enum(["open", "committing", "aborting"]),
    startedAt: natural,
    expiresAt: natural.describe("If it is still open then, it is aborted."),
    partitions: z.array(topicPartition),
    groups: z.array(z.string()),
  })
  .meta({ id: "Transaction" });

export const transactionRoutes: readonly Route[] = [
  route({
    method: "POST",
    path: "/v1/transactions",
    operationId: "transact",
    tag,
    summary: "Append records to any topics and commit a group's offsets, all or none",
    description: "Needs `produce` on the records' topics, and `consume` on the group and on the offsets' topics.",
    produces: true,
    query: produceQuery.omit({ acks: true }),
    headers: produceHeaders,
    rawBodies: {
      "application/json": groupField.extend({
        records: z
          .array(newRecord.extend({ topic: topicName }))
          .max(limits.recordsPerRequestMax)
          .optional(),
      }),
    },
    response: z.object({
      partitions: z
        .array(topicPartition.extend({ baseOffset: natural, count: natural }))
        .describe("Where the records went. Within a partition they keep the request's order."),
      duplicate: z.boolean().describe("An earlier request with this Idempotency-Key committed the transaction."),
    }),
    needs: "someProduceOrConsume",
    async handle({ request, lease, readBody, query: { encoding, timeoutMs }, ...call }) {
      const idempotencyKey = idempotencyKeyIn(request);
      const { records, group: source } = readTransaction(await readBody(), encoding);
      lease.add(memoryOfRecords(records));
      const { group } = parse(groupField, { group: source && parseJson(source, lease) }, "field");
      const { written, duplicate } = await service.transact(call, { records, group, idempotencyKey, timeoutMs });
      const body = JSON.stringify({ partitions: written, duplicate });
      return jsonResponse(body, 200, duplicate ? { "idempotent-replayed": "true" } : {});
    },
  }),
  route({
    method: "GET",
    path: "/v1/transactions",
    operationId: "listTransactions",
    tag,
    summary: "List the unfinished transactions that the caller may describe",
    needs: "anyKey",
    query: pagingQuery,
    response: z.object({ transactions: z.array(transaction), nextCursor }),
    handle: (call) => service.listTransactions(call, call.query),
  }),
  route({
    method: "POST",
    path: "/v1/transactions/{producerId}/abort",
    operationId: "abortTransaction",
    tag,
    summary: "Abort a producer's open transaction",
    description: "Needs `admin` on `transaction:ID`. The producer cannot commit it afterwards.",
    audited: true,
    needs: "someAdmin",
    params: z.object({ producerId: natural }),
    response: transaction,
    handle: (call) => service.abortTransaction(call, call.params.producerId),
  }),
];
