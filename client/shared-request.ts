// One request for the batches of several partitions, which the server stores with one PUT on each broker.
import { CairnlogError, errorOfProblem, hasCode, withWritten } from "./errors.ts";
import { type ProduceOptions, type ProduceResult, produceCall, unconfirmed } from "./produce.ts";
import type { EncodedRecord } from "./producer-record.ts";
import type { Transport } from "./transport.ts";

export type Share = Readonly<{ partition: number; records: readonly EncodedRecord[] }>;

export type Outcome = Readonly<{ baseOffset: number | null }> | Readonly<{ error: unknown }>;

/** What the body adds to each record, and around them all, at most. */
export const sharedBytes = { perRecord: '"partition":999,'.length, envelope: 300 };

type Answer = Readonly<{ topics?: readonly Readonly<{ results?: readonly ProduceResult[] }>[] }>;

/** Refusals of a whole request that may be about one batch, or mean that the server lacks the route. */
const mayPassAlone = [400, 404, 413];

/**
 * Settles each share as soon as its outcome is final, and repeats the request for the rest. The key stays the same,
 * since the server remembers it for each partition. Returns a refusal if the shares left should now be sent one by one.
 */
export async function sendTogether<S extends Share>(
  transport: Transport,
  topic: string,
  shares: readonly S[],
  options: ProduceOptions,
  settle: (share: S, outcome: Outcome) => void,
): Promise<CairnlogError | undefined> {
  const keyed = options.idempotent === false ? options : { ...options, idempotencyKey: crypto.randomUUID() };
  /** The unsettled shares, each with its latest failure, which says `maybe` if any attempt did. */
  const open = new Map<S, CairnlogError | undefined>(shares.map((share) => [share, undefined]));

  function close(share: S, outcome: Outcome): void {
    open.delete(share);
    settle(share, outcome);
  }

  function fail(share: S, news: CairnlogError): void {
    const error = open.get(share)?.written === "maybe" ? withWritten(news, "maybe") : news;
    if (error.retriable && (error.written === "no" || options.idempotent !== false)) open.set(share, error);
    else close(share, { error });
  }

  async function attempt(): Promise<CairnlogError | undefined> {
    const sent = [...open.keys()];
    const { results, failure } = await ask(transport, topic, sent, keyed);
    const isDoubtful = [...open.values()].some((error) => error?.written === "maybe");
    // Another route would not know the key, so a doubtful batch stays on this one.
    if (!results && !isDoubtful && failure?.written === "no" && mayPassAlone.includes(failure.status ?? 0))
      return failure;
    let index = 0;
    for (const share of sent) {
      const result = results?.[index];
      index += share.records.length;
      if (result?.error) fail(share, errorOfProblem(result.error, failure?.retryAfterMs));
      else if (result) close(share, { baseOffset: result.offset ?? null });
      else fail(share, hasCode(failure, "NOT_FOUND") ? routeMissing(failure) : (failure ?? unconfirmed()));
    }
    const [error] = open.values();
    if (error) throw error;
    return undefined;
  }

  try {
    return await transport.retry(attempt, "by-key", options);
  } catch (error) {
    for (const [share, latest] of open)
      close(share, { error: error instanceof CairnlogError ? (latest ?? error) : error });
    return undefined;
  }
}

/** During a deploy, old and new functions answer side by side. */
const routeMissing = ({ code, message, status, problem }: CairnlogError) =>
  new CairnlogError(code, message, { status, problem, retriable: true });

async function ask(transport: Transport, topic: string, shares: readonly Share[], options: ProduceOptions) {
  const records = shares.flatMap(({ partition, records }) =>
    records.map(({ json }) => `{"partition":${partition},${json.slice(1)}`),
  );
  const call = await produceCall(
    "/v1/records",
    `{"topics":[{"topic":${JSON.stringify(topic)},"records":[${records.join()}]}]}`,
    options,
  );
  const resultsIn = (answer: Answer | undefined) => {
    const results = answer?.topics?.[0]?.results;
    return results?.length === records.length ? results : undefined;
  };
  try {
    return { results: resultsIn(await transport.attempt<Answer>(call, options.signal)) };
  } catch (failure) {
    if (!(failure instanceof CairnlogError)) throw failure;
    return { results: resultsIn(failure.problem as Answer | undefined), failure };
  }
}
