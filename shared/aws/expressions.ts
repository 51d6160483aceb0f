import type { Condition, Edit, Path, Query, Value } from "../ports/table.ts";
import { type Attribute, attributeOf } from "./attributes.ts";
import { tableSchema } from "./table-schema.ts";

type Removal = Readonly<{ path: string; index: number }>;

/** Writes one request's expressions. Every name and value goes through a placeholder, so none can be syntax. */
export class Expressions {
  readonly #names = new Map<string, string>();
  readonly #values: [string, Attribute][] = [];

  /** Read this last. DynamoDB refuses an empty map of either. */
  get placeholders() {
    const names = [...this.#names].map(([name, placeholder]) => [placeholder, name] as const);
    return {
      ExpressionAttributeNames: names.length > 0 ? Object.fromEntries(names) : undefined,
      ExpressionAttributeValues: this.#values.length > 0 ? Object.fromEntries(this.#values) : undefined,
    };
  }

  /** Adds no more parentheses than it must, since DynamoDB refuses a doubled pair. */
  condition(condition: Condition): string {
    switch (condition.test) {
      case "all":
      case "any": {
        const joint = condition.test === "all" ? " AND " : " OR ";
        const parts = condition.of.map((part) => this.condition(part));
        if (parts.length === 0) return this.#constant(condition.test === "all");
        return parts.length === 1 ? parts.join("") : `(${parts.join(joint)})`;
      }
      case "not":
        return `(NOT ${this.condition(condition.of)})`;
      case "exists":
        return `attribute_exists(${this.#path(condition.path)})`;
      case "absent":
        return `attribute_not_exists(${this.#path(condition.path)})`;
      case "shorterThan":
        return `size(${this.#path(condition.path)}) < ${this.#value(condition.length)}`;
      case "contains":
        return `contains(${this.#path(condition.path)}, ${this.#value(condition.value)})`;
      default:
        return `${this.#path(condition.path)} ${condition.test} ${this.#value(condition.value)}`;
    }
  }

  /** Undefined when the edits change nothing. */
  update(edits: readonly Edit[]): string | undefined {
    const assignments = edits.flatMap((edit) => this.#assignments(edit));
    // From the highest index down, removing means the same to emulators that shift a list between steps.
    const removals = edits.flatMap((edit) => this.#removals(edit)).sort((a, b) => b.index - a.index);
    const clauses = [];
    if (assignments.length > 0) clauses.push(`SET ${assignments.join(", ")}`);
    if (removals.length > 0) clauses.push(`REMOVE ${removals.map(({ path }) => path).join(", ")}`);
    return clauses.join(" ") || undefined;
  }

  keyCondition({ pk, index, from, to }: Query): string {
    const partition = `${this.#path(index ? tableSchema.indexPartitionKey : "pk")} = ${this.#value(pk)}`;
    const bounded = (bounds: string) =>
      `${partition} AND ${this.#path(index ? tableSchema.indexSortKey : "sk")} ${bounds}`;
    if (from === undefined) return to === undefined ? partition : bounded(`<= ${this.#value(to)}`);
    return bounded(
      to === undefined ? `>= ${this.#value(from)}` : `BETWEEN ${this.#value(from)} AND ${this.#value(to)}`,
    );
  }

  #assignments(edit: Edit): string[] {
    if (edit.edit === "remove" || edit.edit === "dropFirst") return [];
    const path = this.#path(edit.path);
    switch (edit.edit) {
      case "set":
        return [`${path} = ${this.#value(edit.value)}`];
      case "add":
        return [`${path} = if_not_exists(${path}, ${this.#value(0)}) + ${this.#value(edit.amount)}`];
      case "append":
        return [`${path} = list_append(if_not_exists(${path}, ${this.#value([])}), ${this.#value(edit.values)})`];
    }
  }

  #removals(edit: Edit): Removal[] {
    if (edit.edit === "dropFirst") {
      return Array.from({ length: edit.count }, (_, index) => ({ path: `${this.#path(edit.path)}[${index}]`, index }));
    }
    if (edit.edit !== "remove") return [];
    const last = edit.path.at(-1);
    return [{ path: this.#path(edit.path), index: typeof last === "number" ? last : -1 }];
  }

  #constant(truth: boolean): string {
    const key = this.#path("pk");
    return `(attribute_exists(${key}) ${truth ? "OR" : "AND"} attribute_not_exists(${key}))`;
  }

  #path(path: Path): string {
    const [first, ...rest] = typeof path === "string" ? [path] : path;
    const steps = rest.map((step) => (typeof step === "number" ? `[${step}]` : `.${this.#name(step)}`));
    return this.#name(first) + steps.join("");
  }

  #name(name: string): string {
    const placeholder = this.#names.get(name) ?? `#n${this.#names.size}`;
    this.#names.set(name, placeholder);
    return placeholder;
  }

  #value(value: Value): string {
    const placeholder = `:v${this.#values.length}`;
    this.#values.push([placeholder, attributeOf(value)]);
    return placeholder;
  }
}
