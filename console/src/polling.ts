import { useEffect, useRef, useState } from "preact/hooks";

/** Deployed, each look is a billed request, so only what is meant to be watched refreshes every second. */
export const everyMs = { live: 1_000, calm: 3_000, once: null } as const;

const retryMsMax = 5_000;

export type Polled<T> = Readonly<{
  /** The last answer, kept through failures. */
  data: T | undefined;
  error: Error | undefined;
  refresh(): void;
}>;

export const asError = (thrown: unknown): Error => (thrown instanceof Error ? thrown : new Error(String(thrown)));

function useVisible(): boolean {
  const [visible, setVisible] = useState(!document.hidden);
  useEffect(() => {
    const follow = () => setVisible(!document.hidden);
    document.addEventListener("visibilitychange", follow);
    follow();
    return () => document.removeEventListener("visibilitychange", follow);
  }, []);
  return visible;
}

/**
 * Calls `load` while the page is visible, one call at a time, backing off after failures.
 * A new `load` is used from the next call on; `refresh` makes that call now.
 */
export function usePolled<T>(load: (previous: T | undefined) => Promise<T>, intervalMs: number | null): Polled<T> {
  const [result, setResult] = useState<{ data?: T; error?: Error }>({});
  const [refreshes, setRefreshes] = useState(0);
  const visible = useVisible();
  const latestLoad = useRef(load);
  latestLoad.current = load;

  useEffect(() => {
    if (!visible) return;
    let { data } = result;
    let stopped = false;
    let timer: ReturnType<typeof setTimeout> | undefined;
    async function look(failures: number): Promise<void> {
      const began = performance.now();
      let error: Error | undefined;
      try {
        data = await latestLoad.current(data);
      } catch (thrown) {
        error = asError(thrown);
      }
      if (stopped) return;
      setResult({ data, error });
      if (intervalMs === null) return;
      // A look that takes long, as at a large cluster, is repeated less often.
      const restMs = Math.max(intervalMs, 2 * (performance.now() - began));
      const delayMs = error ? Math.min(retryMsMax, intervalMs * 2 ** failures) : restMs;
      timer = setTimeout(() => look(error ? failures + 1 : 0), delayMs);
    }
    void look(0);
    return () => {
      stopped = true;
      clearTimeout(timer);
    };
  }, [visible, intervalMs, refreshes]);

  return { data: result.data, error: result.error, refresh: () => setRefreshes((count) => count + 1) };
}
