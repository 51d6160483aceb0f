import { LogError } from "../errors.ts";
import type { Item } from "../ports/table.ts";

/**
 * The newest format version of each kind of thing that is stored. A release reads every version up to its own, and
 * refuses a later one by name. Raise a kind's version when an older release would misread it or lose part of it.
 */
export const formats = {
  // Table items.
  head: 2,
  page: 2,
  token: 1,
  transaction: 1,
  "transactional id": 1,
  "routing record": 1,
  epoch: 1,
  event: 1,
  "maintenance schedule": 1,
  check: 1,
  "unhealthy partition": 1,
  topic: 1,
  "pending deletion": 1,
  "broker list": 1,
  "cluster format": 1,
  "pack plan": 1,
  "broker layout": 1,
  "restore guard": 1,
  "API key": 1,
  grant: 1,
  group: 2,
  member: 1,
  heartbeat: 1,
  "member metadata": 1,
  assignment: 1,
  cursor: 2,
  "push consumer": 1,
  // Objects.
  manifest: 2,
  pack: 1,
  "producer snapshot": 1,
  "topic description": 1,
  canary: 1,
  "test write": 1,
  // Queue messages.
  "queued request": 1,
} as const;

export type StoredKind = keyof typeof formats;

/** `name` tells which one it is. */
export function checkFormat(kind: StoredKind, found: number, name = ""): void {
  if (Number.isInteger(found) && found >= 1 && found <= formats[kind]) return;
  const what = `the ${kind} ${name}`.trim();
  throw new LogError("STORAGE_ERROR", `${what} is in format ${found}, and this release reads up to ${formats[kind]}`);
}

/** An item as the shape that its writer gave it, after checking that this release can read its format version. */
export function openItem<Shape>(kind: StoredKind, item: Item): Shape {
  checkFormat(kind, item.f, `${item.pk} ${item.sk}`);
  return item as Shape;
}
