import { afterEach, expect, test, vi } from "vitest";
import { createServerCaches, objectIdleMs } from "../../shared/ports/caches.ts";

afterEach(() => vi.useRealTimers());

test("a server drops a cached object that goes unread, and keeps one that is in use", () => {
  vi.useFakeTimers();
  const { objects } = createServerCaches(0);
  // The cache took its clock when it was imported.
  const now = vi.spyOn(objects.perf, "now").mockImplementation(() => Date.now());
  for (const key of ["unread", "read"]) objects.set(key, { key, parsed: {} }, { size: 1 });

  vi.advanceTimersByTime(objectIdleMs * 0.75);
  objects.get("read");
  expect(objects.size).toBe(2);
  vi.advanceTimersByTime(objectIdleMs * 0.75);
  expect([objects.size, objects.has("read")]).toEqual([1, true]);
  now.mockRestore();
});
