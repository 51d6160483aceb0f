import type { TargetedSubmitEvent } from "preact";
import { useRef, useState } from "preact/hooks";
import { asError } from "../polling.ts";

export type Action = Readonly<{
  busy: boolean;
  error: Error | undefined;
  /** Ignored while an earlier run is under way. A disabled button would do that too, but drop the keyboard's focus. */
  run(work: () => Promise<void>): Promise<void>;
  clearError(): void;
}>;

export function useAction(): Action {
  const [state, setState] = useState<{ busy: boolean; error?: Error }>({ busy: false });
  // The state changes only at the next render.
  const running = useRef(false);
  async function run(work: () => Promise<void>): Promise<void> {
    if (running.current) return;
    running.current = true;
    setState({ busy: true });
    try {
      await work();
      setState({ busy: false });
    } catch (thrown) {
      setState({ busy: false, error: asError(thrown) });
    } finally {
      running.current = false;
    }
  }
  return { busy: state.busy, error: state.error, run, clearError: () => setState(({ busy }) => ({ busy })) };
}

export type ReadField = (name: string) => string;

/** A submit handler that keeps the browser from navigating, so that no field ever reaches a URL. */
export function submitting(handle: (field: ReadField) => void) {
  return (event: TargetedSubmitEvent<HTMLFormElement>): void => {
    event.preventDefault();
    const fields = new FormData(event.currentTarget);
    handle((name) => String(fields.get(name) ?? ""));
  };
}
