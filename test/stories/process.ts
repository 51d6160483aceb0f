import { payloadOfRecords } from "../../engine/leader/payload.ts";
import { produceMany } from "../../engine/leader/produce-many.ts";
import type { Context } from "../../shared/ports/context.ts";
import type { ProduceOutcome, ProduceRequest } from "../../shared/protocol/produce.ts";
import { tokenFor } from "../../shared/store/table/tokens.ts";
import type { Call } from "../simulator/kernel/call.ts";
import { LongLived, type LongLivedOptions } from "../simulator/kernel/long-lived.ts";
import { gate, once } from "../simulator/kernel/pause.ts";
import type { Stage } from "./story.ts";

export type Terms = Partial<Omit<ProduceRequest, "payload">>;

/** The token of the step that produces `value`, so that either is a retry of the other. */
export const keyed = (value: string): Terms => ({ token: tokenFor("partition", JSON.stringify([[value, value]])) });

export const sequence = (firstSequence: number, producerEpoch = 0): Terms => ({
  sequence: { producerId: 7, producerEpoch, firstSequence },
});

export function requestFor(ctx: Context, { id, topic }: Stage, value: string, terms: Terms = {}): ProduceRequest {
  const record = { key: Buffer.from(value), value: Buffer.from(value), headers: [] };
  const payload = payloadOfRecords(topic.config, [record], ctx.clock.now());
  return { id, payload, acks: "all", timeoutMs: 20_000, ...terms };
}

/** The batch's offset, or its error and whether it was written. */
export const answerOf = (outcome: ProduceOutcome): number | string =>
  outcome.kind === "written" ? outcome.baseOffset : `${outcome.error.code} ${outcome.error.facts.written}`;

/** A long-lived process in a story. A new one starts cold. */
export class Process {
  readonly #log: Stage;
  readonly #process: LongLived;

  constructor(log: Stage, options: Partial<LongLivedOptions> = {}) {
    this.#log = log;
    this.#process = new LongLived(log.cluster, { windowMs: 0, ...options });
  }

  /** Hands in one record, and lets no time pass. Those that are handed in together share an entry. */
  begin(value: string, terms?: Terms): Promise<number | string | undefined> {
    return this.#process.invoke(async (ctx) => {
      return (await produceMany(ctx, [requestFor(ctx, this.#log, value, terms)])).map(answerOf)[0];
    });
  }

  send(value: string, terms?: Terms) {
    return this.#log.cluster.run(this.begin(value, terms));
  }

  /** Lets it run until it is about to make a matching call, and freezes it with its clock. Gives what thaws it. */
  async freezeAt(match: (call: Call) => boolean): Promise<() => void> {
    const { cluster } = this.#log;
    const { until, open } = gate();
    const isAwaited = (call: Call) => call.caller === this.#process.invocation && match(call);
    await cluster.run(once(cluster, isAwaited, { kind: "freeze", until, stopClock: true }));
    return open;
  }
}
