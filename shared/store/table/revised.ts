import type { Context } from "../../ports/context.ts";
import { equals, type Item, itemIsNew, type Key, type Value } from "../../ports/table.ts";
import { backOff } from "../../retry.ts";
import { attempt, StoreError } from "../../store-error.ts";
import { formats, openItem, type StoredKind } from "../format.ts";

type Revised<State> = Readonly<{ revision: number; state: State }>;

const reviseTriesMax = 10;

export const stateOf = <State>(kind: StoredKind, item: Item): State => openItem<Revised<State>>(kind, item).state;

export async function readState<State>(ctx: Context, kind: StoredKind, key: Key): Promise<State | undefined> {
  const item = await ctx.table.get(key);
  return item && stateOf<State>(kind, item);
}

/**
 * Compare-and-swap on an item that holds one state. `revise` returns undefined to leave it be, and may be handed its
 * own result when an answer was lost. Gives the state as it was left.
 */
export async function reviseState<State extends Value>(
  ctx: Context,
  kind: StoredKind,
  key: Key,
  revise: (state: State | undefined) => State | undefined,
  indexOf?: (state: State) => Pick<Item, "ipk" | "isk" | "ttl">,
): Promise<State | undefined> {
  let item = await ctx.table.get(key);
  for (let tries = 1; tries <= reviseTriesMax; tries++) {
    const current = item && openItem<Revised<State>>(kind, item);
    const state = revise(current?.state);
    if (state === undefined) return current?.state;
    const next = { ...key, ...indexOf?.(state), f: formats[kind], revision: (current?.revision ?? 0) + 1, state };
    const written = await attempt(ctx.table.put(next, current ? equals("revision", current.revision) : itemIsNew));
    if (written instanceof StoreError) {
      await backOff(ctx, tries);
      item = await ctx.table.get(key);
    } else if (written.applied) return state;
    else item = written.item;
  }
  throw new StoreError("unknown", `item ${key.pk} could not be written in ${reviseTriesMax} tries`);
}
