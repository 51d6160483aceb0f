import type { AriaAttributes, ComponentChildren } from "preact";

export type ButtonProps = Readonly<{
  look?: string;
  /** The button does nothing, but keeps its place and the keyboard's focus. A string says why. */
  unavailable?: string | boolean;
  /** Tells apart buttons that have the same text. */
  "aria-label"?: string;
}>;

type Props = ButtonProps &
  Pick<AriaAttributes, "aria-expanded" | "aria-haspopup" | "aria-pressed"> &
  Readonly<{
    submit?: boolean;
    busy?: boolean;
    /** Each click of a quick series counts. Otherwise a double click is one action. */
    repeats?: boolean;
    title?: string;
    onClick?(): void;
    children: ComponentChildren;
  }>;

export function Button({ look, submit, unavailable, busy, repeats, title, onClick, ...rest }: Props) {
  function click(event: MouseEvent): void {
    if (unavailable || busy || (event.detail > 1 && !repeats)) event.preventDefault();
    else onClick?.();
  }
  return (
    <button
      {...rest}
      type={submit ? "submit" : "button"}
      class={look}
      title={typeof unavailable === "string" ? unavailable : title}
      aria-disabled={unavailable ? true : undefined}
      aria-busy={busy}
      onClick={click}
    />
  );
}
