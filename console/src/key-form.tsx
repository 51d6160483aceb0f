import { connect, unlessForbidden } from "./api.ts";
import { submitting, useAction } from "./ui/action.ts";
import { Field } from "./ui/field.tsx";
import { Problem } from "./ui/problem.tsx";

const storageName = "cairnlog.key";

/** Session storage ends with the tab. Where the browser forbids it, the key lasts until the next reload. */
export function storedKey(): string | undefined {
  try {
    return sessionStorage.getItem(storageName) ?? undefined;
  } catch {
    return undefined;
  }
}

export function storeKey(key: string | undefined): void {
  try {
    if (key) sessionStorage.setItem(storageName, key);
    else sessionStorage.removeItem(storageName);
  } catch {
    // See storedKey.
  }
}

export function KeyForm({ onKey }: { onKey(key: string): void }) {
  const action = useAction();
  async function tryKey(key: string): Promise<void> {
    await unlessForbidden(connect(key).admin.listBrokers());
    onKey(key);
  }
  return (
    <form class="card narrow" onSubmit={submitting((field) => action.run(() => tryKey(field("key"))))}>
      <h1>Sign in</h1>
      <p class="muted">
        Use the admin key, or one from <code>cairnlog keys create</code>. It stays in this tab and is sent only to this
        cluster.
      </p>
      <Field label="API key">
        <input name="key" type="password" autocomplete="off" required ref={focusOnMount} />
      </Field>
      <Problem error={action.error} />
      <button type="submit" class="primary" aria-busy={action.busy}>
        Sign in
      </button>
    </form>
  );
}

function focusOnMount(input: HTMLInputElement | null): void {
  input?.focus();
}
