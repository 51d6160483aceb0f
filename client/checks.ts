// Types do not bind a caller in plain JavaScript, so every public argument is checked, and refused by its name.
import { CairnlogError } from "./errors.ts";

export type Rule = Readonly<{
  /** Completes "It must be". */
  expected: string;
  test(value: unknown): boolean;
  /** Otherwise a null option counts as left out. Set where that would drop a safeguard, or move a reader. */
  refusesNull?: boolean;
}>;

/** One rule for each option, so that a new option cannot go unchecked. */
export type Rules<Options> = Readonly<Record<keyof Options, Rule>>;

/** `setTimeout` fires at once when given more. */
const timerMsMax = 2 ** 31 - 1;

/** `Object`, `Map`, `Uint8Array` and so on. Unlike `instanceof`, it also knows values from another realm, as under Jest. */
export const kindOf = (value: unknown): string => Object.prototype.toString.call(value).slice(8, -1);

export const isObject = (value: unknown): value is Readonly<Record<string, unknown>> => kindOf(value) === "Object";
export const isDate = (value: unknown): value is Date => kindOf(value) === "Date";

/** For a message. It never quotes a string, which may be a secret. */
export function described(value: unknown): string {
  if (value === null || ["undefined", "number", "boolean"].includes(typeof value)) return String(value);
  if (value === "") return "an empty string";
  if (isDate(value) && Number.isNaN(value.getTime())) return "an invalid Date";
  const kind = typeof value === "object" ? kindOf(value) : typeof value;
  return `${/^[AEIO]/.test(kind) ? "an" : "a"} ${kind}`;
}

export const rule = (expected: string, test: Rule["test"]): Rule => ({ expected, test });
export const notNull = (base: Rule): Rule => ({ ...base, refusesNull: true });

export const either = (...rules: readonly Rule[]): Rule =>
  rule(rules.map(({ expected }) => expected).join(", or "), (value) => rules.some(({ test }) => test(value)));

export const oneOf = (...choices: readonly unknown[]): Rule =>
  rule(choices.map((choice) => JSON.stringify(choice)).join(" or "), (value) => choices.includes(value));

export const listOf = (item: Rule): Rule =>
  rule(`an array in which each is ${item.expected}`, (value) => Array.isArray(value) && [...value].every(item.test));

export const atLeast = (least: number): Rule =>
  rule(`a number of at least ${least}`, (value) => typeof value === "number" && value >= least);

export const wholeFrom = (least: number): Rule =>
  rule(`a whole number of at least ${least}`, (value) => Number.isSafeInteger(value) && Number(value) >= least);

export const timerMs = (least: number): Rule =>
  rule(
    `from ${least} to ${timerMsMax} milliseconds`,
    (value) => atLeast(least).test(value) && Number(value) <= timerMsMax,
  );

export const natural = wholeFrom(0);
export const text = rule("a string", (value) => typeof value === "string");
export const flag = oneOf(true, false);
export const callback = rule("a function", (value) => typeof value === "function");
export const list = rule("an array", Array.isArray);
export const object = rule("an object", isObject);
export const date = rule("a Date from 1970 on", (value) => isDate(value) && value.getTime() >= 0);
export const abortSignal = rule("an AbortSignal", (value) => "aborted" in Object(value));

export const invalidArgument = (detail: string): CairnlogError => new CairnlogError("INVALID_REQUEST", detail);

export function check<T>(name: string, value: T, { expected, test }: Rule): T {
  if (test(value)) return value;
  throw invalidArgument(`${name} must be ${expected}, not ${described(value)}.`);
}

/** A copy with only the options that are set. `owner` names the call that takes them. */
export function checkOptions<Options extends object>(
  owner: string,
  given: Options,
  rules: Rules<NoInfer<Options>>,
  required: readonly (keyof NoInfer<Options>)[] = [],
): Options {
  const options = check(`The options of ${owner}`, given ?? {}, object) as Readonly<Record<string, unknown>>;
  const unknown = Object.keys(options).find((name) => !Object.hasOwn(rules, name) && options[name] !== undefined);
  if (unknown !== undefined) {
    throw invalidArgument(`${owner} has no option ${unknown}. It takes ${Object.keys(rules).join(", ")}.`);
  }
  const checked: Record<string, unknown> = {};
  for (const [name, nameRule] of Object.entries<Rule>(rules)) {
    const value = options[name];
    const unset = value === undefined || (value === null && !nameRule.refusesNull);
    if (!unset || required.includes(name as keyof Options)) checked[name] = check(name, value, nameRule);
  }
  return checked as Options;
}
