import { goTo, type LogRef, links } from "../route.ts";
import { type ReadField, submitting } from "../ui/action.ts";
import { Button } from "../ui/button.tsx";

/** A key is sought in the whole topic, since the key decides the partition. Text is sought in what is being viewed. */
export function FindForm({ log, query }: { log: LogRef; query: URLSearchParams }) {
  const sought = query.get("key") ?? query.get("text") ?? "";
  const mode = query.has("text") ? "text" : (query.get("encoding") ?? "key");
  const isolation = query.get("isolation") ?? undefined;
  function find(field: ReadField): void {
    const [by, text] = [field("by"), field("sought")];
    if (text === "") goTo(links.records(log, { isolation }));
    else if (by === "text") goTo(links.records(log, { text, isolation }));
    else goTo(links.records({ topic: log.topic }, { key: text, encoding: by === "key" ? undefined : by, isolation }));
  }
  return (
    <form key={`${mode} ${sought}`} class="joined find" aria-label="Find records" onSubmit={submitting(find)}>
      <select name="by" aria-label="Find by">
        {Object.entries({ key: "Key", base64: "Key in base64", text: "Text" }).map(([value, label]) => (
          <option key={value} value={value} selected={value === mode}>
            {label}
          </option>
        ))}
      </select>
      <input
        name="sought"
        type="search"
        aria-label="What to find"
        placeholder="What to find"
        defaultValue={sought}
        autocomplete="off"
        autocapitalize="none"
        spellcheck={false}
      />
      <Button submit>Find</Button>
    </form>
  );
}
