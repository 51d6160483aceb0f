import type { ByteRange } from "../../../shared/ports/objects.ts";
import type { Condition, Edit, Item } from "../../../shared/ports/table.ts";
import type { StoreFailure } from "../../../shared/store-error.ts";
import type { Invocation } from "./invocation.ts";

/** One call from a function to a service. */
export type Call = Readonly<{
  caller: Invocation;
  service: "table" | "objects" | "queue" | "tasks" | "lambda";
  /** The port's method; for `lambda`, the role called. */
  op: string;
  /** An object's key or prefix, an item's `pk`, a queue's group or a task's kind. */
  key: string;
  writes: boolean;
  broker?: number;
  /** An item's `sk`. */
  sk?: string;
  /** What the call carries. */
  bytes?: Uint8Array;
  range?: ByteRange;
  item?: Item;
  edits?: readonly Edit[];
  condition?: Condition;
  keys?: readonly string[];
}>;

/** What becomes of a call, other than the usual. */
export type Fate = Readonly<
  /** No effect. */
  | { kind: "fail"; failure: StoreFailure }
  /** Takes effect, and the caller sees `unknown`. */
  | { kind: "loseReply" }
  /** The caller sees `unknown` at once. The call takes effect later. */
  | { kind: "landLate"; until: Promise<unknown> }
  /** Stays on its way. Past the port's deadline the caller sees `unknown`, and it still lands. */
  | { kind: "delay"; until: Promise<unknown> }
  /** Takes effect at once, and the reply stays on its way. */
  | { kind: "delayReply"; until: Promise<unknown> }
  /** Never arrives. The caller sees `unknown` at the port's deadline. */
  | { kind: "hang" }
  /** The whole function stalls just before sending it. With a stopped clock it cannot tell that it did. */
  | { kind: "freeze"; until: Promise<unknown>; stopClock?: boolean }
  /** The function dies with the call unsent, or on its way. */
  | { kind: "kill"; sent: boolean }
>;

export const isHeadWrite = (call: Call): boolean => call.writes && call.sk === "head";

export const isAppend = (call: Call): boolean =>
  call.sk === "head" && call.edits?.some(({ edit }) => edit === "append") === true;

/** For example `objects.put 2:orders-x/0/0/active/y` or `table.update p#x#0 head append:t add:e`. */
export function describeCall(call: Call): string {
  const target = call.broker === undefined ? call.key : `${call.broker}:${call.keys?.join(",") ?? call.key}`;
  const edits = call.edits?.map(({ edit, path }) => `${edit}:${[path].flat().join(".")}`) ?? [];
  return [`${call.service}.${call.op}`, target, call.sk, ...edits].filter(Boolean).join(" ");
}
