import type { Context } from "../../shared/ports/context.ts";
import { inEpochHistory, placedTail } from "../../shared/protocol/epoch-history.ts";
import type { Head } from "../../shared/protocol/head.ts";
import { type TokenLookup, type TokenUse, tokensOf } from "../../shared/protocol/produce.ts";
import { readTokenRecord } from "../../shared/store/table/tokens.ts";

const indexes = new WeakMap<Head, ReadonlyMap<string, TokenUse>>();

/** The latest use of each. It is kept with the head, which group commit searches for hundreds of tokens. */
function tokensInTail(head: Head): ReadonlyMap<string, TokenUse> {
  const index =
    indexes.get(head) ??
    new Map(
      placedTail(head)
        .flatMap(tokensOf)
        .map((use) => [use.token, use]),
    );
  indexes.set(head, index);
  return index;
}

/** Looks for one token in successive heads of a partition, remembering how far the log is known to be clear of it. */
export class TokenSearch {
  readonly #ctx: Context;
  readonly #token: string;
  #clear: Readonly<{ epoch: number; to: number }> | undefined;

  constructor(ctx: Context, token: string) {
    this.#ctx = ctx;
    this.#token = token;
  }

  /**
   * Where the token is. If nowhere, it is not below `head.logEnd`. The head must have been read first: a spill writes
   * the item and then empties the tail, so the other order could miss both. `isUnused` says that it was never sent.
   */
  async findIn(head: Head, isUnused: boolean): Promise<TokenLookup> {
    const at = tokensInTail(head).get(this.#token);
    if (at) {
      const isLive = at.time + this.#ctx.tuning.idempotenceWindowMs > this.#ctx.clock.now();
      return isLive ? { kind: "found", at } : { kind: "expired" };
    }
    const spilledIsClear = isUnused || (this.#clear?.epoch === head.leaderEpoch && head.tailStart <= this.#clear.to);
    const record = spilledIsClear ? undefined : await readTokenRecord(this.#ctx, head.id, this.#token);
    if (record && inEpochHistory(head, record)) return { kind: "found", at: record };
    this.#clear = { epoch: head.leaderEpoch, to: head.logEnd };
    return { kind: "absent" };
  }
}
