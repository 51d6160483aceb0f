import type { ComponentChildren } from "preact";
import { Button } from "../ui/button.tsx";

type Props = Readonly<{
  /** The search is not over, though it may be stopped. */
  running: boolean;
  /** From 0 to 1, if it is known. */
  share?: number;
  stopped: boolean;
  setStopped(stopped: boolean): void;
  children: ComponentChildren;
}>;

export function Progress({ running, share, stopped, setStopped, children }: Props) {
  return (
    <div class="verdict plain row">
      {running && <Button onClick={() => setStopped(!stopped)}>{stopped ? "Go on" : "Stop"}</Button>}
      {running && !stopped && <progress aria-label="Searching" value={share} />}
      <p role="status" aria-busy={running && !stopped}>
        {running && stopped && "Stopped. "}
        {children}
      </p>
    </div>
  );
}
