import { useState } from "preact/hooks";
import { type Look, type Polled, usePolled } from "../polling.ts";

export type Stoppable<T> = Polled<T> & Readonly<{ stopped: boolean; setStopped(stopped: boolean): void }>;

/** Polling that the user can stop. `load` is then told so, and a request under way is given up. */
export function useStoppable<T>(
  load: (previous: T | undefined, look: Look<T>, stopped: boolean) => Promise<T>,
  intervalMs: number | null,
  subject: string,
): Stoppable<T> {
  const [stoppedAt, setStoppedAt] = useState<string>();
  if (stoppedAt !== undefined && stoppedAt !== subject) setStoppedAt(undefined);
  const stopped = stoppedAt === subject;
  const polled = usePolled<T>((previous, look) => load(previous, look, stopped), intervalMs, subject);
  function setStopped(stop: boolean): void {
    setStoppedAt(stop ? subject : undefined);
    polled.refresh();
  }
  return { ...polled, stopped, setStopped };
}
