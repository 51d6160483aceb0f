import type { Paging } from "../../../shared/store/paging.ts";

type Page<T> = Readonly<{ items: readonly T[]; nextCursor?: string | undefined }>;

const readsMax = 20;

/**
 * Fills a page from `read`, which leaves out what the caller may not see. It reads on past such items, so that a
 * narrow key is not handed one empty page after another.
 */
export async function listVisible<T>(paging: Paging, read: (paging: Paging) => Promise<Page<T>>): Promise<Page<T>> {
  const items: T[] = [];
  let { cursor } = paging;
  for (let reads = 0; reads < readsMax && items.length < paging.limit; reads++) {
    const page = await read({ limit: paging.limit - items.length, cursor });
    items.push(...page.items);
    cursor = page.nextCursor;
    if (cursor === undefined) break;
  }
  return { items, nextCursor: cursor };
}
