import { LogError, quote } from "../../errors.ts";

/** The longest string in Kafka's protocol. */
export const groupNameBytesMax = 32_767;

/** As in Kafka, any text but the empty one. */
export const isGroupName = (name: string): boolean =>
  name !== "" && !/\p{Surrogate}/u.test(name) && new TextEncoder().encode(name).length <= groupNameBytesMax;

export function checkGroupName(name: string): void {
  if (isGroupName(name)) return;
  throw new LogError(
    "INVALID_REQUEST",
    `The group name ${quote(name)} must be 1 to ${groupNameBytesMax} bytes of text`,
  );
}

/**
 * A name as one segment of a path. It is percent-encoding with `~` for `%`, because API Gateway decodes `%2F` before it
 * routes. Letters, digits, dots, underscores and hyphens stand for themselves, except in `.` and `..`.
 */
export function escapeGroupName(name: string): string {
  const escapeByte = (byte: number) => `~${byte.toString(16).toUpperCase().padStart(2, "0")}`;
  return name.replace(/^\.\.?$|[^\w.-]+/g, (run) => Array.from(new TextEncoder().encode(run), escapeByte).join(""));
}

export function unescapeGroupName(segment: string): string {
  try {
    return decodeURIComponent(segment.replaceAll("%", "%25").replaceAll("~", "%"));
  } catch {
    const rule = "~ starts a UTF-8 byte in hex, such as ~2F for a slash or ~7E for a tilde";
    throw new LogError("INVALID_REQUEST", `The group name ${quote(segment)} is wrongly escaped: in a path, ${rule}`);
  }
}
