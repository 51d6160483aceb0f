import type { Context } from "../../shared/ports/context.ts";
import type { Head } from "../../shared/protocol/head.ts";
import { inLineage, placedTail } from "../../shared/protocol/lineage.ts";
import { readTokenRecord, type TokenRecord } from "../../shared/store/tokens.ts";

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
  async findIn(head: Head, isUnused: boolean): Promise<TokenRecord | undefined> {
    if (head.tail.some((entry) => entry.token === this.#token)) {
      return placedTail(head).find((entry) => entry.token === this.#token);
    }
    const spilledIsClear = isUnused || (this.#clear?.epoch === head.leaderEpoch && head.tailStart <= this.#clear.to);
    const record = spilledIsClear ? undefined : await readTokenRecord(this.#ctx, head.id, this.#token);
    if (record && inLineage(head, record)) return record;
    this.#clear = { epoch: head.leaderEpoch, to: head.logEnd };
    return undefined;
  }
}
