import { isScopedKey, type KeyAccess, type Keyring } from "../../../engine/service/keyring.ts";
import { LogError } from "../../../shared/errors.ts";
import type { Principal } from "../../../shared/protocol/scopes.ts";

/** How the host tells who is calling. `env` is the second argument of `app.fetch`. */
export type Access<Env = unknown> = Readonly<
  | KeyAccess
  /** The front has already authenticated the caller. */
  | { kind: "external"; identify(request: Request, env: Env): Promise<Principal | undefined> }
>;

export type Gate<Env> = Readonly<{ access: Access<Env>; keyring: Keyring }>;

const unauthenticated = (detail: string) => new LogError("UNAUTHENTICATED", detail);

/** `urlKey` is the `token` parameter of a route that takes one. */
export async function authenticate<Env>(
  gate: Gate<Env>,
  request: Request,
  env: Env,
  urlKey?: string,
): Promise<Principal> {
  const { access, keyring } = gate;
  if (access.kind === "external") {
    const caller = await access.identify(request, env);
    if (!caller) throw unauthenticated("The request does not come from a caller that this entry knows");
    return caller;
  }
  const key = presentedKey(request);
  // Beside a key in the header, a `token` that is none of ours is the sender's own.
  if (urlKey !== undefined && (isScopedKey(urlKey) || (access.kind === "keys" && key === ""))) {
    const caller = await keyring.principalOf(urlKey);
    if (!caller && isScopedKey(urlKey))
      throw unauthenticated("The token parameter's key is unknown, expired or deleted");
    if (!caller?.inUrl) throw unauthenticated("The token parameter takes only a key that was made with inUrl");
    return caller;
  }
  const caller = await keyring.authenticate(access, key);
  if (caller) return caller;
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
