import type { Paging } from "../../shared/store/table/paging.ts";

type Page<T> = Readonly<{ items: readonly T[]; nextCursor?: string | undefined }>;

/** Past either bound a page may be short, and its cursor may name a hidden item. */
const readsMax = 200;
const itemsReadMax = 20_000;
const strideMax = 1_000;

/**
 * Fills a page from `read`, which leaves out what the caller may not see. A cursor spells out the name of the next
 * item, so this also moves it on to a visible one: in longer strides over hidden items, shorter after overshooting.
 */
export async function listVisible<T>(paging: Paging, read: (paging: Paging) => Promise<Page<T>>): Promise<Page<T>> {
  const items: T[] = [];
  let { cursor, limit: stride } = paging;
  for (let reads = 0, itemsRead = 0; reads < readsMax && itemsRead < itemsReadMax; reads++) {
    const page = await read({ limit: stride, cursor });
    itemsRead += stride;
    const room = paging.limit - items.length;
    if (page.items.length > room) {
      if (stride === 1) break;
      stride = Math.floor(stride / 2);
      continue;
    }
    items.push(...page.items);
    cursor = page.nextCursor;
    if (cursor === undefined) break;
    stride = page.items.length === 0 ? Math.min(2 * stride, strideMax) : Math.max(1, room - page.items.length);
  }
  return { items, nextCursor: cursor };
}
