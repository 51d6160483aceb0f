import type { ComponentChildren } from "preact";

export function Field({ label, hint, children }: { label: string; hint?: string; children: ComponentChildren }) {
  return (
    // biome-ignore lint/a11y/noLabelWithoutControl: the control is the child
    <label class="field">
      <span>
        {label} {hint && <i>{hint}</i>}
      </span>
      {children}
    </label>
  );
}
