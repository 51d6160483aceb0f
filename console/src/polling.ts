import { useEffect, useRef, useState } from "preact/hooks";
import { CairnlogError, hasCode } from "../../client/errors.ts";

/** Deployed, each look is a billed request, so only what is meant to be watched refreshes every second. */
export const everyMs = { live: 1_000, calm: 3_000, once: null } as const;

const retryMsMax = 5_000;

/** With the rest before it, a server that hangs is noticed within 5 s. */
const lateMsMin = 1_500;

type Result<T> = Readonly<{
  /** The last answer, kept through failures that may pass. */
  data?: T;
  answeredAt?: number;
  error?: Error;
  /** The present look is taking much longer than usual. */
  late?: boolean;
}>;

export type Polled<T> = Result<T> & Readonly<{ refresh(): void }>;

/** `signal` is aborted when the look is no longer wanted. A long look shows how far it has got with `report`. */
export type Look<T> = Readonly<{ signal: AbortSignal; report(partial: T): void }>;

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

const isGone = (error: unknown): boolean => hasCode(error, "UNKNOWN_TOPIC_OR_PARTITION", "UNKNOWN_GROUP", "FORBIDDEN");

/**
 * Calls `load` while the page is visible, one call at a time, backing off after failures.
 * A new `load` is used from the next call on; `refresh` makes that call now. A new `subject` starts afresh.
 */
export function usePolled<T>(
  load: (previous: T | undefined, look: Look<T>) => Promise<T>,
  intervalMs: number | null,
  subject = "",
): Polled<T> {
  const [held, setHeld] = useState<{ subject: string; result: Result<T> }>({ subject, result: {} });
  const [refreshes, setRefreshes] = useState(0);
  const visible = useVisible();
  const latestLoad = useRef(load);
  latestLoad.current = load;
  const result = held.subject === subject ? held.result : {};

  useEffect(() => {
    if (!visible) return;
    const stop = new AbortController();
    const { signal } = stop;
    let shown = result;
    let timer: ReturnType<typeof setTimeout> | undefined;
    let [lastMs, usualMs] = [0, 0];

    function show(next: Result<T>): void {
      shown = next;
      if (!signal.aborted) setHeld({ subject, result: next });
    }
    function after(delayMs: number | null, act: () => void): void {
      clearTimeout(timer);
      if (delayMs !== null && !signal.aborted) timer = setTimeout(act, delayMs);
    }
    const awaitAnswer = () => after(Math.max(lateMsMin, 2 * usualMs), () => show({ ...shown, late: true }));

    async function look(failures: number): Promise<void> {
      const began = performance.now();
      let isOver = false;
      function report(data: T): void {
        if (isOver) return;
        show({ data, answeredAt: Date.now() });
        awaitAnswer();
      }
      try {
        awaitAnswer();
        report(await latestLoad.current(shown.data, { signal, report }));
        // Looks that take long twice running, as at a large cluster, are repeated less often.
        const tookMs = performance.now() - began;
        [lastMs, usualMs] = [tookMs, Math.min(lastMs, tookMs)];
        after(intervalMs && Math.max(intervalMs, 2 * usualMs), () => look(0));
      } catch (thrown) {
        show({ ...(!isGone(thrown) && shown), late: false, error: asError(thrown) });
        const retries = intervalMs !== null || (thrown instanceof CairnlogError && thrown.retriable);
        const backoffMs = Math.min(retryMsMax, (intervalMs ?? everyMs.live) * 2 ** failures);
        after(retries ? backoffMs : null, () => look(failures + 1));
      } finally {
        isOver = true;
      }
    }
    void look(0);
    return () => {
      stop.abort();
      clearTimeout(timer);
    };
  }, [visible, intervalMs, refreshes, subject]);

  return { ...result, refresh: () => setRefreshes((count) => count + 1) };
}
