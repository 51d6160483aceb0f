// What `produce` and `consume` share, so that a flag means the same on both sides.
import { InvalidArgumentError, Option } from "commander";
import { separator } from "./arguments.ts";
import { UserError, usageExitCode } from "./user-error.ts";

export const formats = ["text", "jsonl", "json", "csv", "tsv", "records", "whole"] as const;
export type Format = (typeof formats)[number];

export const isTable = (format: Format | undefined): format is "csv" | "tsv" => format === "csv" || format === "tsv";

export const delimiterOption = (description: string): Option =>
  new Option("-d, --delimiter <text>", description).argParser((text) => {
    if (!/["\r\n]/.test(separator(text))) return separator(text);
    throw new InvalidArgumentError("It cannot hold a quote or a line break.");
  });

/** Names with commas between them. The flag may be repeated. */
export function names(text: string, earlier: readonly string[] = []): string[] {
  const all = [...earlier, ...text.split(",").map((name) => name.trim())];
  if (!all.includes("") && new Set(all).size === all.length) return all;
  throw new InvalidArgumentError("It must be different names with commas between them, such as id,total.");
}

/** A flag that a format has no use for is refused, as ignoring it would hide a mistake. */
export function checkFlagsSuit<Flags>(
  format: Format,
  flags: Flags,
  formatsByFlag: Readonly<Partial<Record<keyof Flags & string, readonly Format[]>>>,
): void {
  for (const name in formatsByFlag) {
    const suited = formatsByFlag[name as keyof typeof formatsByFlag];
    if (flags[name as keyof Flags] === undefined || !suited || suited.includes(format)) continue;
    const flag = name.replace(/[A-Z]/g, (capital) => `-${capital.toLowerCase()}`);
    const needed = new Intl.ListFormat("en-GB", { type: "disjunction" }).format(suited);
    throw new UserError(`--${flag} needs --format ${needed}, not ${format}.`, usageExitCode);
  }
}
