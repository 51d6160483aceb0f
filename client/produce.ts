import { limits } from "../shared/limits.ts";
import { partitionPath, topicPath } from "./admin.ts";
import { gzip } from "./bytes.ts";
import { CairnlogError, errorOfProblem, ProduceError, type Receipt, withWritten } from "./errors.ts";
import type { EncodedRecord } from "./producer-record.ts";
import type { Repeat, RetryOptions } from "./retry.ts";
import type { Call, Transport } from "./transport.ts";
import type { Problem } from "./types.ts";

export type Acks = 0 | 1 | "all";

export type ProduceOptions = RetryOptions &
  Readonly<{
    /** Default `all`. */
    acks?: Acks;
    /** By default a random one. Give your own to make a repeat from another process harmless too. */
    idempotencyKey?: string;
    /**
     * Default true. With false no key is sent, which saves a long-lived server a table item for each batch. A request
     * that may have been written is then not repeated.
     */
    idempotent?: boolean;
    /** How long the server waits for replicas. */
    timeoutMs?: number;
    /** Of the request. Default `gzip`. */
    compression?: "gzip" | "none";
  }>;

export type AppendOptions = ProduceOptions &
  Readonly<{
    /** Append only if the log ends here. */
    expectedOffset?: number;
  }>;

export type Appended = Readonly<{
  partition: number;
  /** Null with `acks: 0`. */
  baseOffset: number | null;
  count: number;
  /** Whether an earlier request with the same key had stored them. */
  duplicate: boolean;
}>;

const compressFromBytes = 1024;
/** API Gateway decodes an `application/json` body as text, which would damage gzip's bytes. */
const gzipHeaders = { "content-type": "application/octet-stream", "content-encoding": "gzip" };

export const requestBytesMax = (acks: Acks | undefined): number =>
  Number(acks) === 0 ? limits.queuedRequestBytesMax : limits.requestBytesMax;

/** Stores all of the records in one partition, or none of them. */
export async function append(
  transport: Transport,
  topic: string,
  partition: number,
  records: readonly EncodedRecord[],
  options: AppendOptions,
): Promise<Appended> {
  const call = await produceCall(`${partitionPath(topic, partition)}/records`, listOf(records), options);
  const answer = await transport.request<Partial<Appended>>(call, options);
  if (answer.count !== records.length) throw unconfirmed();
  const { baseOffset = null, duplicate = false } = answer;
  return { partition, baseOffset, count: records.length, duplicate };
}

export type ProduceResult = Readonly<{ partition: number; offset?: number; error?: Problem }>;

/** Lets the server place the records. */
export async function produce(
  transport: Transport,
  topic: string,
  records: readonly EncodedRecord[],
  options: ProduceOptions,
): Promise<Receipt[]> {
  const call = await produceCall(`${topicPath(topic)}/records`, listOf(records), options);
  // What is known of each record, over all attempts. A retry repeats the whole request, as its key demands.
  const known: (Receipt | CairnlogError)[] = [];
  const learn = (index: number, news: Receipt | CairnlogError) => {
    const before = known[index];
    if (before && !(before instanceof CairnlogError)) return;
    known[index] = before?.written === "maybe" && news instanceof CairnlogError ? withWritten(news, "maybe") : news;
  };

  async function attempt(): Promise<Receipt[]> {
    const outcomes = await attemptProduce(transport, call, records.length, options.signal);
    for (const [index, outcome] of outcomes.entries()) learn(index, outcome);
    const errors = known.filter((outcome) => outcome instanceof CairnlogError);
    const error = errors.find(({ retriable }) => retriable) ?? errors[0];
    // Without a key, a repeat would double the records that are stored, so it must count as doubtful.
    const isPartlyStored = errors.length < known.length || errors.some(({ written }) => written === "maybe");
    if (error) throw call.repeat === "never" && isPartlyStored ? withWritten(error, "maybe") : error;
    return known as Receipt[];
  }

  try {
    return await transport.retry(attempt, call.repeat, options);
  } catch (error) {
    throw error instanceof CairnlogError ? new ProduceError(error, known) : error;
  }
}

async function attemptProduce(
  transport: Transport,
  call: Call,
  count: number,
  signal: AbortSignal | undefined,
): Promise<(Receipt | CairnlogError)[]> {
  let results: readonly ProduceResult[] | undefined;
  let failure: CairnlogError | undefined;
  try {
    ({ results } = await transport.attempt<{ results?: ProduceResult[] }>(call, signal));
  } catch (error) {
    if (!(error instanceof CairnlogError)) throw error;
    failure = error;
    results = (error.problem as { results?: ProduceResult[] } | undefined)?.results;
  }
  if (results?.length !== count) return new Array(count).fill(failure ?? unconfirmed());
  const errors = new Map<number, CairnlogError>();
  return results.map(({ partition, offset = null, error }) => {
    if (!error) return { partition, offset };
    const shared = errors.get(partition) ?? errorOfProblem(error, failure?.retryAfterMs);
    errors.set(partition, shared);
    return shared;
  });
}

function listOf(records: readonly EncodedRecord[]): string {
  if (records.length === 0) throw new CairnlogError("INVALID_REQUEST", "The list of records is empty.");
  return `[${records.map((record) => record.json).join(",")}]`;
}

export async function produceCall(
  path: string,
  json: string,
  options: AppendOptions,
): Promise<Call & Readonly<{ repeat: Repeat }>> {
  const { acks, timeoutMs, expectedOffset, idempotent = true, idempotencyKey = crypto.randomUUID() } = options;
  if (!/^[ -~]{1,255}$/.test(idempotencyKey)) {
    throw new CairnlogError("INVALID_REQUEST", "An idempotency key is 1 to 255 printable ASCII characters.");
  }
  if (!idempotent && options.idempotencyKey !== undefined) {
    throw new CairnlogError("INVALID_REQUEST", "Give either an idempotencyKey or idempotent: false, not both.");
  }
  const compress = options.compression !== "none" && json.length >= compressFromBytes;
  return {
    method: "POST",
    path,
    query: { encoding: "utf8", acks, timeoutMs, expectedOffset },
    headers: { ...(idempotent && { "idempotency-key": idempotencyKey }), ...(compress && gzipHeaders) },
    body: compress ? await gzip(json) : new TextEncoder().encode(json),
    repeat: idempotent ? "by-key" : "never",
  };
}

export const unconfirmed = () =>
  new CairnlogError("UNEXPECTED_RESPONSE", "The answer does not confirm the records.", { written: "maybe" });
