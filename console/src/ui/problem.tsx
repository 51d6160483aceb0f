import type { ComponentChildren } from "preact";
import { CairnlogError, type CairnlogErrorCode } from "../../../client/errors.ts";
import { clockTime } from "../format.ts";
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

/** Shows what was polled. When the next answer fails or is late, the last one stays, greyed and said to be old. */
export function Loaded<T>({ polled, children }: { polled: Polled<T>; children(data: T): ComponentChildren }) {
  const { data, error, late, answeredAt } = polled;
  const age = answeredAt !== undefined && `What is shown is from the last answer, at ${clockTime(answeredAt)}.`;
  return (
    <>
      <Problem error={error}>{age}</Problem>
      {late && !error && (
        <p class="verdict warn floating" role="status">
          <strong>{age ? "Stale." : "Waiting."}</strong> The cluster is slow to answer. {age}
        </p>
      )}
      {data === undefined ? (
        !error && <p class="empty">Loading…</p>
      ) : (
        <div class={error || late ? "loaded stale" : "loaded"}>{children(data)}</div>
      )}
    </>
  );
}
