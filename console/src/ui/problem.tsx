import type { ComponentChildren } from "preact";
import { CairnlogError, type CairnlogErrorCode } from "../../../client/errors.ts";
import type { Polled } from "../polling.ts";

const headlines: Partial<Record<CairnlogErrorCode, string>> = {
  NETWORK_ERROR: "The cluster does not answer.",
  UNAUTHENTICATED: "Not signed in.",
  FORBIDDEN: "Not allowed.",
  UNKNOWN_TOPIC_OR_PARTITION: "Not found.",
  UNKNOWN_GROUP: "Not found.",
};

export function Problem({ error, children }: { error: Error | undefined; children?: ComponentChildren }) {
  if (!error) return null;
  const headline = error instanceof CairnlogError && (headlines[error.code] ?? `${error.code}:`);
  return (
    <p class="verdict bad" role="alert">
      <strong>{headline}</strong> {error.message.replace(/\.?$/, ".")} {children}
    </p>
  );
}

/** Shows what was polled. After a failure the last answer stays, and is said to be old. */
export function Loaded<T>({ polled, children }: { polled: Polled<T>; children(data: T): ComponentChildren }) {
  const { data, error } = polled;
  return (
    <>
      <Problem error={error}>{data !== undefined && "What follows is from the last answer."}</Problem>
      {data === undefined ? !error && <p class="empty">Loading…</p> : children(data)}
    </>
  );
}
