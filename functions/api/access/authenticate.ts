import { isScopedKey, type Keyring } from "../../../engine/service/keyring.ts";
import type { Clock } from "../../../shared/clock.ts";
import { LogError } from "../../../shared/errors.ts";
import { administrator, type Principal } from "../../../shared/protocol/scopes.ts";

/** How the host tells who is calling. `env` is the second argument of `app.fetch`. */
export type Access<Env = unknown> = Readonly<
  /** `isAdminKey` is never asked about an empty key or a scoped one. Compare with `isSameKey`. */
  | { kind: "keys"; isAdminKey(key: string): Promise<boolean> }
  /** For a server bound to loopback: no key is needed, and a foreign `Host` or `Origin` is refused. */
  | { kind: "open" }
  /** The front has already authenticated the caller. */
  | { kind: "external"; identify(request: Request, env: Env): Promise<Principal | undefined> }
>;

export type Gate<Env> = Readonly<{ access: Access<Env>; keyring: Keyring; clock: Clock }>;

const unauthenticated = (detail: string) => new LogError("UNAUTHENTICATED", detail);

/** `urlKey` is the `token` parameter of a route that takes one. */
export async function authenticate<Env>(
  gate: Gate<Env>,
  request: Request,
  env: Env,
  urlKey?: string,
): Promise<Principal> {
  const { access } = gate;
  if (access.kind === "external") {
    const caller = await access.identify(request, env);
    if (!caller) throw unauthenticated("The request does not come from a caller that this entry knows");
    return caller;
  }
  const key = presentedKey(request);
  // Beside a key in the header, a `token` that is none of ours is the sender's own.
  if (urlKey !== undefined && (isScopedKey(urlKey) || (access.kind === "keys" && key === ""))) {
    const caller = await holderOf(gate, urlKey);
    if (!caller && isScopedKey(urlKey))
      throw unauthenticated("The token parameter's key is unknown, expired or deleted");
    if (!caller?.inUrl) throw unauthenticated("The token parameter takes only a key that was made with inUrl");
    return caller;
  }
  // An open server holds a scoped key to its scopes too, so that they can be tried out.
  if (isScopedKey(key)) {
    const caller = await holderOf(gate, key);
    if (caller) return caller;
  } else if (access.kind === "open" || (key !== "" && (await access.isAdminKey(key)))) {
    return administrator;
  }
  throw unauthenticated(
    key === "" ? "Send a key as `Authorization: Bearer KEY`, or as the password of Basic" : "The key is not valid",
  );
}

/** The key in the `Authorization` header, or an empty string. */
export function presentedKey(request: Request): string {
  const [, scheme, credential = ""] = /^(\S+)\s+(.*)$/.exec(request.headers.get("authorization") ?? "") ?? [];
  if (scheme?.toLowerCase() === "bearer") return credential;
  if (scheme?.toLowerCase() !== "basic") return "";
  const pair = Buffer.from(credential, "base64").toString();
  return pair.includes(":") ? pair.slice(pair.indexOf(":") + 1) : "";
}

async function holderOf<Env>({ keyring, clock }: Gate<Env>, key: string): Promise<Principal | undefined> {
  const stored = await keyring.recognise(key);
  if (!stored) return undefined;
  const { id, scopes, expiresAt, inUrl } = stored;
  if (expiresAt !== null && expiresAt <= clock.now()) {
    throw unauthenticated(`The key expired at ${new Date(expiresAt).toISOString()}`);
  }
  return { id, scopes, expiresAt, inUrl };
}
