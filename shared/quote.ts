const quotedLengthMax = 80;

/** A caller's own text, cut short and escaped so that it can stand in a message. */
export function quote(text: string): string {
  return JSON.stringify(text.length > quotedLengthMax ? `${text.slice(0, quotedLengthMax)}…` : text);
}
