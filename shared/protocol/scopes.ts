import { LogError } from "../errors.ts";

export const actions = ["describe", "produce", "consume", "admin"] as const;
export type Action = (typeof actions)[number];

/** `resource` is `topic:NAME`, `group:NAME` or `transaction:NAME`, each also with a trailing `*`, or `*`. */
export type Scope = Readonly<{ action: Action; resource: string }>;

/** Who is calling. */
export type Principal = Readonly<{
  /** Safe to log: a key's id, `admin`, or an IAM caller's name. */
  id: string;
  scopes: readonly Scope[];
  expiresAt?: number | null;
  /** A key that travels in URLs gets exactly its scopes, with nothing implied. */
  inUrl?: boolean;
}>;

export const onTopic = (action: Action, name: string): Scope => ({ action, resource: `topic:${name}` });
export const onGroup = (action: Action, name: string): Scope => ({ action, resource: `group:${name}` });
export const onTransaction = (action: Action, id: string): Scope => ({ action, resource: `transaction:${id}` });
export const onEverything = (action: Action): Scope => ({ action, resource: "*" });

export const administrator: Principal = { id: "admin", scopes: [onEverything("admin")] };

/** `admin` implies every action and, as in Kafka, every action implies `describe`. */
export function allows(caller: Principal, wanted: Scope): boolean {
  const impliesDescribe = wanted.action === "describe" && !caller.inUrl;
  return caller.scopes.some(
    ({ action, resource }) =>
      (action === wanted.action || action === "admin" || impliesDescribe) && covers(resource, wanted.resource),
  );
}

export function authorize(caller: Principal, wanted: Scope): void {
  if (allows(caller, wanted)) return;
  throw new LogError("FORBIDDEN", `This needs the scope ${wanted.action} on ${wanted.resource}`);
}

/** For routes whose resource is in the body, so that a caller who could never succeed is refused before it is read. */
export function authorizeSomeAdmin(caller: Principal): void {
  if (caller.scopes.some(({ action }) => action === "admin")) return;
  throw new LogError("FORBIDDEN", "This needs an admin scope");
}

export function authorizeSome(caller: Principal, ...actions: readonly Action[]): void {
  if (caller.scopes.some(({ action }) => action === "admin" || actions.includes(action))) return;
  throw new LogError("FORBIDDEN", `This needs a ${actions.join(" or ")} scope`);
}

/** Also right when `wanted` is itself a pattern, because no scope ends in `**`. */
function covers(held: string, wanted: string): boolean {
  return held.endsWith("*") ? wanted.startsWith(held.slice(0, -1)) : held === wanted;
}
