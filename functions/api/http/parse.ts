import type * as z from "zod";
import { LogError, quote } from "../../../shared/errors.ts";
import { parseTime } from "../../../shared/text/time.ts";
import { upToFirstFault } from "./first-fault.ts";

export type Pairs = readonly (readonly [name: string, value: string])[];

const invalid = (detail: string) => new LogError("INVALID_REQUEST", detail);

/** A URL's query in order. Unlike `URLSearchParams`, it refuses bytes that are not UTF-8 instead of replacing them. */
export function queryPairs(url: string): Pairs {
  const start = url.indexOf("?");
  if (start === -1) return [];
  const parts = url.slice(start + 1).split("&");
  return parts.filter(Boolean).map((part) => {
    const [name = "", ...value] = part.split("=");
    try {
      return [decode(name), decode(value.join("="))];
    } catch {
      throw invalid(`The query parameter ${quote(name)} is not valid UTF-8`);
    }
  });
}

/** A `%` that begins no escape stands for itself, as it does in a browser. */
const decode = (text: string) => decodeURIComponent(text.replaceAll("+", " ").replace(/%(?![0-9a-f]{2})/gi, "%25"));

/** Reads a path's or a query's parameters. Text that the schema refuses is tried as a number, boolean or keyword. */
export function parseParameters<S extends z.ZodObject>(schema: S, pairs: Pairs, noun: string): z.output<S> {
  const values: Record<string, unknown> = {};
  for (const [name, text] of pairs) {
    const field: z.ZodType | undefined = Object.hasOwn(schema.shape, name) ? schema.shape[name] : undefined;
    if (!field) {
      const known = Object.keys(schema.shape).join(", ") || "none";
      throw invalid(`Unknown ${noun} ${quote(name)}; this route takes ${known}`);
    }
    if (Object.hasOwn(values, name)) throw invalid(`The ${noun} ${name} is given twice`);
    const withPlus = text.replace(/ (?=[\d:]+$)/, "+");
    if (withPlus !== text && parseTime(withPlus) !== undefined && !field.safeParse(text).success) {
      throw invalid(`The ${noun} ${name} arrived as ${quote(text)}, since a + in a URL means a space; write it as %2B`);
    }
    const lowered = text.toLowerCase();
    const reading = /^-?\d+$/.test(text) ? Number(text) : (booleans.get(lowered) ?? lowered);
    values[name] = reading === text || field.safeParse(text).success ? text : reading;
  }
  return parse(schema, values, noun);
}

const booleans = new Map([
  ["true", true],
  ["false", false],
]);

/** Throws INVALID_REQUEST, naming the first field at fault. */
export function parse<S extends z.ZodType>(schema: S, input: unknown, noun: string): z.output<S> {
  const result = schema.safeParse(upToFirstFault(schema, input), { reportInput: true, error: expectation });
  if (result.success) return result.data;
  const { issues } = result.error;
  // A misspelt field also shows as a missing one, and the spelling is the cause.
  const issue = issues.find(({ code }) => code === "unrecognized_keys") ?? (issues[0] as z.core.$ZodIssue);
  const path = issue.path.map((part) => (typeof part === "number" ? `[${part}]` : `.${String(part)}`)).join("");
  const subject = path === "" ? "The body" : `The ${noun} ${path.replace(/^\./, "")}`;
  if (issue.code === "unrecognized_keys")
    throw invalid(`${subject} has the unknown field ${quote(issue.keys[0] ?? "")}`);
  if (issue.input === undefined) throw invalid(`${subject} is required`);
  throw invalid(`${subject} ${issue.message}${shown(issue.input)}`);
}

function shown(input: unknown): string {
  if (typeof input === "string") return `, not ${quote(input)}`;
  return typeof input === "object" && input !== null ? "" : `, not ${input}`;
}

const typeNames: Readonly<Record<string, string>> = {
  int: "a whole number",
  object: "an object",
  record: "an object",
  array: "a list",
  boolean: "true or false",
};

/** The end of a sentence that begins with the field's name. A schema's own `error` text takes this form too. */
function expectation(issue: z.core.$ZodRawIssue): string {
  const unit = issue.origin === "array" ? " items long" : issue.origin === "string" ? " characters long" : "";
  switch (issue.code) {
    case "invalid_type":
      return `must be ${typeNames[issue.expected] ?? `a ${issue.expected}`}`;
    case "too_small":
      return unit && issue.minimum === 1 ? "must hold something" : `must be at least ${issue.minimum}${unit}`;
    case "too_big":
      return `must be at most ${issue.maximum}${unit}`;
    case "invalid_value":
      return `must be one of ${issue.values.join(", ")}`;
    case "invalid_format":
      return `must match ${issue.pattern ?? issue.format}`;
    default:
      return "must be one of the documented forms";
  }
}
