import { useState } from "preact/hooks";
import { Button } from "./button.tsx";

const outcomeShownMs = 3_000;

/** Text to take elsewhere. A click on it selects it, for where there is no clipboard, as over plain HTTP. */
export function Copyable({ name, text }: { name: string; text: string }) {
  const [outcome, setOutcome] = useState<string>();
  async function copy(): Promise<void> {
    setOutcome(
      await navigator.clipboard.writeText(text).then(
        () => "Copied",
        () => "Not copied",
      ),
    );
    setTimeout(() => setOutcome(undefined), outcomeShownMs);
  }
  return (
    <figure class="copyable" aria-label={name}>
      <pre>{text}</pre>
      {isSecureContext && (
        <Button look="small" onClick={copy}>
          {outcome ?? "Copy"}
        </Button>
      )}
    </figure>
  );
}
