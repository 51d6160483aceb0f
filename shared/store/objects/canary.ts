import { CorruptData } from "../../kafka/record.ts";
import { type Context, objectsOf } from "../../ports/context.ts";
import type { BrokerId } from "../../protocol/head.ts";
import type { Mark } from "../../protocol/restore-guard.ts";
import { decodeDocument, encodeDocument } from "./document.ts";
import { canaryKey } from "./object-keys.ts";

/** Undefined when the broker's canary object is missing or corrupt. */
export async function readMark(ctx: Context, broker: BrokerId): Promise<Mark | undefined> {
  const bytes = await objectsOf(ctx, broker).get(canaryKey);
  try {
    return bytes && decodeDocument<Mark>("canary", bytes);
  } catch (error) {
    if (error instanceof CorruptData) return undefined;
    throw error;
  }
}

export function putMark(ctx: Context, broker: BrokerId, { born, tick }: Mark): Promise<void> {
  return objectsOf(ctx, broker).put(canaryKey, encodeDocument("canary", { born, tick }));
}
