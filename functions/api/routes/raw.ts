import * as z from "zod";
import { digestOf } from "../../../engine/leader/payload.ts";
import { produceToTopic } from "../../../engine/service/produce.ts";
import { LogError } from "../../../shared/errors.ts";
import type { RecordHeader } from "../../../shared/kafka/record.ts";
import { limits } from "../../../shared/limits.ts";
import { presentedKey } from "../access/authenticate.ts";
import { type Call, route } from "../http/route.ts";
import { natural, topicPath } from "../http/schemas.ts";
import { idempotencyKeyIn, producedResponse } from "../records/producing.ts";
import { binary, produceHeaders } from "../records/schemas.ts";

const headerName = "[A-Za-z0-9!#$%&'*+.^_`|~-]+";

const query = z.object({
  key: z.string().optional().describe("The record's key."),
  keepHeaders: z
    .string()
    .regex(new RegExp(`^[ ,]*(${headerName}([ ,]+|$))*$`), { error: "must be header names, separated by commas" })
    .optional()
    .describe("The request headers to keep as record headers, separated by commas."),
  idempotencyHeader: z
    .string()
    .regex(new RegExp(`^${headerName}$`), { error: "must be a header's name" })
    .optional()
    .describe("The request header that holds the sender's id for this delivery. A redelivery then writes nothing."),
});

/** Headers and query parameters that carry credentials, ours or AWS's. */
const credentialName =
  /^(token|access_token|(proxy-)?authorization|cookie|x-api-key|x-amz-(credential|security-token|signature))$/i;

/** A shorter secret could be part of a harmless value by chance. */
const unmistakableLengthMin = 16;

export const rawRoute = route({
  method: "POST",
  path: "/v1/topics/{topic}/raw",
  operationId: "produceRaw",
  tag: "Records",
  summary: "Append any body as one record, with acks=all",
  description:
    "For webhooks. The record's headers are the content type, any query parameters not listed here, and the headers " +
    "named in `keepHeaders`. Credentials are never kept.",
  produces: true,
  webhook: true,
  params: topicPath,
  query,
  headers: produceHeaders,
  rawBodies: { "*/*": binary },
  response: z.object({ partition: natural, offset: natural }),
  needs: produceToTopic.needs,
  async handle(call) {
    const { request } = call;
    const { key, keepHeaders = "", idempotencyHeader } = call.query;
    if (idempotencyHeader && credentialName.test(idempotencyHeader)) {
      throw new LogError("INVALID_REQUEST", `idempotencyHeader names ${idempotencyHeader}, which is a credential`);
    }
    const deliveryId = idempotencyHeader && idempotencyKeyIn(request, idempotencyHeader);
    const content = { key: key === undefined ? null : Buffer.from(key), value: await call.readBody() };
    const [result] = await produceToTopic(call, call.params, {
      records: () => [{ ...content, headers: keptHeaders(call, keepHeaders) }],
      acks: "all",
      timeoutMs: limits.timeoutMsMax,
      idempotencyKey: deliveryId ?? idempotencyKeyIn(request),
      // Senders sign and date each redelivery afresh, so its headers say nothing about whether it is the same.
      digest: deliveryId && digestOf([{ ...content, headers: [] }]),
    });
    if (result?.outcome.kind === "failed") throw result.outcome.error;
    if (result?.outcome.kind !== "written") throw new Error("A record sent with acks=all has no offset");
    return producedResponse({ partition: result.partition, offset: result.outcome.baseOffset }, 200, [result.outcome]);
  },
});

function keptHeaders({ request, queryPairs }: Call, keepHeaders: string): RecordHeader[] {
  const fromRequest = (name: string) => {
    const value = request.headers.get(name);
    // A header's bytes arrive as one character each.
    return value === null ? [] : [{ key: name, value: Buffer.from(value, "latin1") }];
  };
  const named = new Set(keepHeaders.toLowerCase().match(/[^ ,]+/g));
  named.delete("content-type");
  const headers = [
    ...fromRequest("content-type"),
    ...queryPairs
      .filter(([name]) => !Object.hasOwn(query.shape, name))
      .map(([name, value]) => ({ key: name, value: Buffer.from(value) })),
    ...[...named].flatMap(fromRequest),
  ];
  // The caller's key may also travel under another name, as when a proxy copies the URL or `Authorization`.
  const tokens = queryPairs.flatMap(([name, value]) => (name === "token" ? [value] : []));
  const secrets = [presentedKey(request), request.headers.get("authorization") ?? "", ...tokens].filter(Boolean);
  const isSecret = (text: string) =>
    secrets.some((secret) => (secret.length < unmistakableLengthMin ? text === secret : text.includes(secret)));
  return headers.filter(({ key, value }) => !credentialName.test(key) && !isSecret(value.toString()));
}
