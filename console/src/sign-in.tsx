import { connect } from "./api.ts";
import { submitting, useAction } from "./ui/action.ts";
import { Button } from "./ui/button.tsx";
import { Field } from "./ui/field.tsx";
import { Verdict } from "./ui/layout.tsx";
import { Problem } from "./ui/problem.tsx";

/** `refusal` is what the API said of a key that worked before. */
export function SignIn({ refusal, onKey }: { refusal: string | undefined; onKey(key: string): void }) {
  const action = useAction();
  async function tryKey(key: string): Promise<void> {
    await connect(key).admin.describeCaller();
    onKey(key);
  }
  return (
    <form class="card narrow" onSubmit={submitting((field) => action.run(() => tryKey(field("key"))))}>
      <h1>Sign in</h1>
      {refusal && !action.error && (
        <Verdict tone="warn" title="Signed out.">
          {refusal}. A key stops working when it expires, or is deleted or rotated.
        </Verdict>
      )}
      <p class="muted">
        Use the admin key, or one from <code>cairnlog keys create</code>. It stays in this tab and is sent only to this
        cluster.
      </p>
      <Field label="API key">
        <input name="key" type="password" autocomplete="off" required ref={focusOnMount} />
      </Field>
      <Problem error={action.error} />
      <Button submit look="primary" busy={action.busy}>
        Sign in
      </Button>
    </form>
  );
}

function focusOnMount(input: HTMLInputElement | null): void {
  input?.focus();
}
