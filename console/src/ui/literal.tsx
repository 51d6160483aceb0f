/** Controls but the line feed, every space but the plain one, and whatever has no glyph or reorders its neighbours. */
const unseen = /(?![\n ])[\p{Cc}\p{Cf}\p{Z}\p{Default_Ignorable_Code_Point}\u2800]/u;
const partOfEmoji = /(?<=[\p{Extended_Pictographic}\p{Emoji_Modifier}]\ufe0f?)(?:\u200d|\ufe0f)/u;
const unseenRun = new RegExp(`((?:(?!${partOfEmoji.source})${unseen.source})+)`, "u");

const shortForms = new Map([
  [" ", "␣"],
  ["\t", "\\t"],
  ["\n", "\\n"],
  ["\r", "\\r"],
]);

function escapeOf(character: string): string {
  const hex = (character.codePointAt(0) ?? 0).toString(16).padStart(4, "0");
  return shortForms.get(character) ?? (hex.length > 4 ? `\\u{${hex}}` : `\\u${hex}`);
}

const marked = (run: string) => run && <mark>{Array.from(run, escapeOf).join("")}</mark>;

/**
 * A user's text, with what would not be seen spelled out: white space at either end, and the characters above, except
 * those that shape an emoji. An escape is highlighted, which tells it from the same letters in the text.
 */
export function Literal({ text }: { text: string }) {
  const start = text.length - text.trimStart().length;
  const end = Math.max(start, text.trimEnd().length);
  const parts = text.slice(start, end).split(unseenRun);
  return (
    <span class="literal">
      {marked(text.slice(0, start))}
      {parts.map((part, index) => (index % 2 === 0 ? part : marked(part)))}
      {marked(text.slice(end))}
    </span>
  );
}
