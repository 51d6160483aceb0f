import type { ComponentChildren } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { CairnlogError } from "../../../client/errors.ts";
import { type ReadField, submitting, useAction } from "./action.ts";
import { Button, type ButtonProps } from "./button.tsx";
import { Literal } from "./literal.tsx";
import { Problem } from "./problem.tsx";

type Props = Readonly<{
  title: string;
  confirm: string;
  danger?: boolean;
  wide?: boolean;
  /** The dialog closes afterwards, unless this fails or gives "stay". */
  onConfirm(field: ReadField): Promise<unknown>;
  children: ComponentChildren;
}>;

/** A button that opens a form in a modal dialog. */
export function DialogButton(props: Props & ButtonProps & { label: string }) {
  const { label, look, unavailable, "aria-label": name, ...form } = props;
  const [open, setOpen] = useState(false);
  return (
    <>
      <Button
        look={look}
        unavailable={unavailable}
        aria-label={name}
        aria-haspopup="dialog"
        onClick={() => setOpen(true)}
      >
        {label}
      </Button>
      {open && <FormDialog {...form} onClose={() => setOpen(false)} />}
    </>
  );
}

/** A request cannot be called back, so the dialog does not close while one is under way. */
export function FormDialog({
  title,
  confirm,
  danger,
  wide,
  onConfirm,
  onClose,
  children,
}: Props & { onClose(): void }) {
  const dialog = useRef<HTMLDialogElement>(null);
  const titleId = useId();
  const { busy, error, run } = useAction();
  useLayoutEffect(() => dialog.current?.showModal(), []);
  const close = () => dialog.current?.close();
  async function submit(field: ReadField): Promise<void> {
    if ((await onConfirm(field)) !== "stay") close();
  }
  return (
    <dialog
      ref={dialog}
      class={wide ? "wide" : undefined}
      aria-labelledby={titleId}
      closedby={busy ? "none" : "closerequest"}
      onCancel={(event) => busy && event.preventDefault()}
      onClose={onClose}
    >
      <form class="stack" onSubmit={submitting((field) => run(() => submit(field)))}>
        <h2 id={titleId}>
          <Literal text={title} />
        </h2>
        {children}
        <Problem error={error}>
          {error instanceof CairnlogError && error.written === "maybe" && "It may have taken effect all the same."}
        </Problem>
        <div class="row end">
          <span class="small muted" role="status">
            {busy && "Under way. It cannot be cancelled."}
          </span>
          <Button unavailable={busy} onClick={close}>
            Cancel
          </Button>
          <Button submit look={danger ? "primary danger" : "primary"} busy={busy}>
            {confirm}
          </Button>
        </div>
      </form>
    </dialog>
  );
}
