import { asLogError, type LogError } from "../../../shared/errors.ts";
import type { Context } from "../../../shared/ports/context.ts";
import { inEpochHistory } from "../../../shared/protocol/epoch-history.ts";
import { type Head, hasQuorum, type Position } from "../../../shared/protocol/head.ts";
import { notEnoughReplicas } from "../../../shared/protocol/produce.ts";
import { backOff } from "../../../shared/retry.ts";
import { StoreError } from "../../../shared/store-error.ts";
import { helpFollowers } from "../commit-wait.ts";
import type { HeadTracker } from "./head-tracker.ts";
import type { PendingBatch } from "./pending-batch.ts";

type Owner = Readonly<{ heads: HeadTracker; fail(batch: PendingBatch, error: LogError): void }>;

/** One partition's `acks=all` batches that are in the log, until they are below the high watermark. */
export class Uncommitted {
  readonly #ctx: Context;
  readonly #owner: Owner;
  readonly #positions = new Map<PendingBatch, Position>();
  #isHelping = false;

  constructor(ctx: Context, owner: Owner) {
    this.#ctx = ctx;
    this.#owner = owner;
  }

  /** The caller then shows `settle` a head that has the batch. */
  add(batch: PendingBatch, position: Position): void {
    if (batch.request.acks === "all") this.#positions.set(batch, position);
    else batch.succeed(position);
  }

  /** Answers those that `head` decides. True if an election has truncated any. */
  settle(head: Head): boolean {
    let anyTruncated = false;
    for (const [batch, position] of this.#positions) {
      if (isTruncated(head, position)) anyTruncated = true;
      else if (position.offset >= head.logEnd || position.epoch > head.leaderEpoch) continue;
      else if (head.hw > position.offset) batch.succeed(position);
      else if (!hasQuorum(head)) this.#owner.fail(batch, notEnoughReplicas(head, true));
      if (batch.isAnswered) this.#positions.delete(batch);
    }
    if (this.#positions.size > 0 && !this.#isHelping) void this.#helpFollowers();
    return anyTruncated;
  }

  /** These must be written again, ahead of the batches that came after them. */
  takeTruncated(head: Head): PendingBatch[] {
    const truncated = [...this.#positions].filter(([, at]) => isTruncated(head, at)).map(([batch]) => batch);
    for (const batch of truncated) this.#positions.delete(batch);
    return truncated;
  }

  /** Each batch's deadline ends its wait, and so bounds this loop. */
  async #helpFollowers(): Promise<void> {
    this.#isHelping = true;
    const { heads } = this.#owner;
    for (let round = 0; ; round++) {
      for (const batch of this.#positions.keys()) if (batch.isAnswered) this.#positions.delete(batch);
      const [batch, position] = [...this.#positions].at(-1) ?? [];
      const before = heads.newest;
      if (!batch || !position || !before) break;
      try {
        await helpFollowers(this.#ctx, before, position, batch.deadline);
        if ((await heads.read()).hw > before.hw) round = 0;
      } catch (error) {
        // A failed call is tried again. A refusal or a bug would only come again.
        if (!(error instanceof StoreError)) for (const each of this.#positions.keys()) this.#giveUp(each, error);
      }
      if (this.#positions.size > 0 && round > 0) await backOff(this.#ctx, round);
    }
    this.#isHelping = false;
  }

  #giveUp(batch: PendingBatch, error: unknown): void {
    try {
      this.#owner.fail(batch, asLogError(error));
    } catch (bug) {
      batch.abort(bug);
    }
  }
}

const isTruncated = (head: Head, at: Position): boolean => head.leaderEpoch > at.epoch && !inEpochHistory(head, at);
