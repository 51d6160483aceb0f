// JSON handled as source text, so that a number keeps its digits.
import { textOf } from "../shared/text/decode.ts";
import { JsonScanner } from "../shared/text/json-scanner.ts";

/** Throws `JsonFault` unless `json` is one value. */
export function checkJson(json: string): void {
  const scanner = new JsonScanner(Buffer.from(json));
  scanner.skipValue();
  scanner.expectEnd();
}

/** Each member's source text. Throws `JsonFault` unless `json` is one object. */
export function membersOf(json: string): Map<string, string> {
  const scanner = new JsonScanner(Buffer.from(json));
  const members = new Map<string, string>();
  scanner.readObject((name) => members.set(name, textOf(scanner.readSource())));
  scanner.expectEnd();
  return members;
}

/** The source text at a path such as `user.id`. A field whose own name has a dot in it comes before a nested one. */
export function fieldIn(members: ReadonlyMap<string, string>, path: string): string | undefined {
  const dot = path.indexOf(".");
  if (members.has(path) || dot === -1) return members.get(path);
  const inner = members.get(path.slice(0, dot));
  return inner?.startsWith("{") ? fieldIn(membersOf(inner), path.slice(dot + 1)) : undefined;
}

/** A string's own text, and any other value as it is written. */
export const unquoted = (source: string): string => (source.startsWith('"') ? JSON.parse(source) : source);

/** Valid JSON, without the white space between its tokens. */
export const compacted = (json: string): string => json.replace(/("[^"\\]*(?:\\.[^"\\]*)*")|[ \t\r\n]+/g, "$1");

/** `wanted` if it is one of `names`, and otherwise the only one that differs from it in letter case alone. */
export function sameName(names: readonly string[], wanted: string): string | undefined {
  const alike = names.filter((name) => name.toLowerCase() === wanted.toLowerCase());
  return alike.length === 1 ? alike[0] : alike.find((name) => name === wanted);
}
