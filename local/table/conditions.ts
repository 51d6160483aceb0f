import type { Condition, Item, Value } from "../../shared/ports/table.ts";
import { compareText, isList, isMap, valueAt } from "./values.ts";

/** NaN, which fails every comparison, when the two are not both numbers or both text. */
function compare(found: Value | undefined, wanted: Value): number {
  if (typeof found === "number" && typeof wanted === "number") return found - wanted;
  return typeof found === "string" && typeof wanted === "string" ? compareText(found, wanted) : Number.NaN;
}

function lengthOf(value: Value | undefined): number {
  if (typeof value === "string" || isList(value)) return value.length;
  return isMap(value) ? Object.keys(value).length : Number.NaN;
}

/** Whether DynamoDB would find `condition` true of `item`. */
export function holds(condition: Condition | undefined, item: Item | undefined): boolean {
  if (condition === undefined) return true;
  switch (condition.test) {
    case "all":
      return condition.of.every((part) => holds(part, item));
    case "any":
      return condition.of.some((part) => holds(part, item));
    case "not":
      return !holds(condition.of, item);
    case "exists":
      return valueAt(item, condition.path) !== undefined;
    case "absent":
      return valueAt(item, condition.path) === undefined;
    case "shorterThan":
      return lengthOf(valueAt(item, condition.path)) < condition.length;
    case "=":
      return valueAt(item, condition.path) === condition.value;
    case "<":
      return compare(valueAt(item, condition.path), condition.value) < 0;
    case "<=":
      return compare(valueAt(item, condition.path), condition.value) <= 0;
    case ">":
      return compare(valueAt(item, condition.path), condition.value) > 0;
    case ">=":
      return compare(valueAt(item, condition.path), condition.value) >= 0;
    case "contains": {
      const found = valueAt(item, condition.path);
      if (typeof found === "string") return typeof condition.value === "string" && found.includes(condition.value);
      return isList(found) && found.includes(condition.value);
    }
  }
}
