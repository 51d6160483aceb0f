// Parsers for commander. What they throw is printed after the name of the flag.

import { InvalidArgumentError, Option } from "commander";
import { unknownPartition } from "../client/producer-record.ts";
import type { Start } from "../client/topic-consumer.ts";
import type { Topic } from "../client/types.ts";
import { isolations } from "../shared/protocol/stability.ts";
import { parseTime } from "../shared/text/time.ts";

const unitsMs: Readonly<Record<string, number>> = { s: 1_000, m: 60_000, h: 3_600_000, d: 86_400_000 };

export function examples(...lines: readonly string[]): string {
  const whole = lines.map((line) => (line.includes("cairnlog ") ? line : `cairnlog ${line}`));
  return `\nExamples:\n${whole.map((line) => `  ${line}`).join("\n")}`;
}

export function natural(text: string): number {
  if (/^\d{1,15}$/.test(text.trim())) return Number(text);
  throw new InvalidArgumentError("It must be a whole number.");
}

export function positive(text: string): number {
  if (natural(text) > 0) return Number(text);
  throw new InvalidArgumentError("It must be at least 1.");
}

export function naturals(text: string, earlier: readonly number[] = []): number[] {
  if (/^\s*\d{1,15}(\s*,\s*\d{1,15})*\s*$/.test(text)) return [...earlier, ...text.split(",").map(Number)];
  throw new InvalidArgumentError("It must be whole numbers with commas between them, such as 1,2,3.");
}

/** For a repeatable `NAME=VALUE`. */
export function pairs(
  text: string,
  earlier: readonly (readonly [string, string])[] = [],
): (readonly [string, string])[] {
  const at = text.indexOf("=");
  if (at > 0) return [...earlier, [text.slice(0, at).trim(), text.slice(at + 1)]];
  throw new InvalidArgumentError("It must be NAME=VALUE.");
}

/** A date (midnight UTC), a time with its zone, or a span such as `15m` counted from now in `direction`. */
export function timeOf(text: string, direction: "ago" | "ahead"): Date | undefined {
  const [, amount, unit = ""] = /^(\d{1,6})([smhd])$/i.exec(text) ?? [];
  const spanMs = Number(amount) * (unitsMs[unit.toLowerCase()] ?? Number.NaN);
  if (spanMs >= 0) return new Date(Math.max(0, Date.now() + (direction === "ago" ? -spanMs : spanMs)));
  const time = parseTime(text) ?? parseTime(`${text}T00:00Z`);
  return time === undefined ? undefined : new Date(time);
}

/** `earliest`, `latest` (or kcat's `beginning` and `end`), an offset, or a time. */
export function start(text: string): Start {
  if (/^(earliest|beginning)$/i.test(text)) return "earliest";
  if (/^(latest|end)$/i.test(text)) return "latest";
  const found = /^\d+$/.test(text) ? natural(text) : timeOf(text, "ago");
  if (found !== undefined) return found;
  throw new InvalidArgumentError(
    "It must be earliest, latest, an offset, a time with its zone (2026-01-31T09:00Z), or a span back from now (15m).",
  );
}

export function offsetOrTime(text: string): number | Date {
  const found = /^\d+$/.test(text) ? natural(text) : timeOf(text, "ago");
  if (found !== undefined) return found;
  throw new InvalidArgumentError(
    "It must be an offset, a time with its zone (2026-01-31T09:00Z), or a span back from now (15m).",
  );
}

export const isolationOption = (): Option =>
  choice("--isolation <level>", "whether to read records of open and aborted transactions", isolations);

/** One of a few words, in any letter case. */
export function choice(flags: string, description: string, words: readonly string[]): Option {
  return new Option(flags, description).choices(words).argParser((text) => {
    if (words.includes(text.toLowerCase())) return text.toLowerCase();
    throw new InvalidArgumentError(`It must be one of ${words.join(", ")}.`);
  });
}

/** The partitions that `--partition` named, or all of them. */
export function chosenPartitions(topic: Topic, chosen: readonly number[] | undefined): Topic["partitions"] {
  return [...new Set(chosen ?? topic.partitions.keys())].map((partition) => {
    const state = topic.partitions[partition];
    if (state) return state;
    throw unknownPartition(topic, partition);
  });
}

const escapes: Readonly<Record<string, string>> = { t: "\t", n: "\n", r: "\r", "0": "\0", "\\": "\\" };

/** Control characters are hard to type, so `\t`, `\0`, `\x1f`, `\037` and `\u001f` stand for them. */
export function separator(text: string): string {
  if (text === "") throw new InvalidArgumentError("It cannot be empty.");
  return text.replace(
    /\\(x[0-7][\da-fA-F]|u(?![dD][89a-fA-F])[\da-fA-F]{4}|[01][0-7]{2}|.)/gs,
    (written, name: string) => {
      if (name.length > 1)
        return String.fromCharCode(/^\d/.test(name) ? Number(`0o${name}`) : Number(`0x${name.slice(1)}`));
      if (name !== "x" && name !== "u") return escapes[name] ?? written;
      throw new InvalidArgumentError("Write a character as \\x00 to \\x7f, or as \\u and four hex digits.");
    },
  );
}
