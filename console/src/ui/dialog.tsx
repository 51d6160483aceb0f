import type { ComponentChildren } from "preact";
import { useEffect, useId, useRef, useState } from "preact/hooks";
import { type ReadField, submitting, useAction } from "./action.ts";
import { Problem } from "./problem.tsx";

type Props = Readonly<{
  title: string;
  confirm: string;
  danger?: boolean;
  onConfirm(field: ReadField): Promise<void>;
  children: ComponentChildren;
}>;

type ButtonProps = Readonly<{ label: string; look?: "primary" | "danger"; idle?: boolean }>;

/** A button that opens a form in a modal dialog. The form stays open, with the refusal, if `onConfirm` fails. */
export function DialogButton({ label, look, idle, ...form }: Props & ButtonProps) {
  const [open, setOpen] = useState(false);
  return (
    <>
      <button type="button" class={look} aria-haspopup="dialog" aria-disabled={idle} onClick={() => setOpen(!idle)}>
        {label}
      </button>
      {open && <FormDialog {...form} onClose={() => setOpen(false)} />}
    </>
  );
}

function FormDialog({ title, confirm, danger, onConfirm, onClose, children }: Props & { onClose(): void }) {
  const dialog = useRef<HTMLDialogElement>(null);
  const titleId = useId();
  const action = useAction();
  useEffect(() => dialog.current?.showModal(), []);
  const close = () => dialog.current?.close();
  return (
    <dialog ref={dialog} aria-labelledby={titleId} onClose={onClose}>
      <form class="stack" onSubmit={submitting((field) => action.run(() => onConfirm(field).then(close)))}>
        <h2 id={titleId}>{title}</h2>
        {children}
        <Problem error={action.error} />
        <div class="row end">
          <button type="button" onClick={close}>
            Cancel
          </button>
          <button type="submit" class={danger ? "primary danger" : "primary"} aria-busy={action.busy}>
            {confirm}
          </button>
        </div>
      </form>
    </dialog>
  );
}
