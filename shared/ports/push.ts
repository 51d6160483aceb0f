import type { PartitionId } from "../protocol/head.ts";

/** `result` is the return value in JSON, if it was asked for. */
export type HandlerOutcome = Readonly<{ kind: "handled"; result?: Uint8Array } | { kind: "failed"; error: string }>;

/** Users' functions. */
export interface Handlers {
  /**
   * `failed` means that the handler ran and threw, crashed or timed out. A rejection with a `StoreError` says nothing
   * about the records; if its failure is `unknown`, the handler may still be running. Settles within `timeoutMs` plus
   * `handlerCallSlackMs`.
   */
  invoke(
    call: Readonly<{ target: string; event: string; timeoutMs: number; wantsResult?: boolean }>,
  ): Promise<HandlerOutcome>;
}

/** Lambda gives a cold start ten seconds that do not count against the handler's timeout. */
export const handlerCallSlackMs = 12_000;

export type PushTask = Readonly<{ kind: "deliver"; group: string; partition: PartitionId } | { kind: "sweep" }>;

/** Starts another run of the push function. A task may be lost or run twice; the sweep makes up for a lost one. */
export interface PushTasks {
  start(task: PushTask): Promise<void>;
}
