import { LRUCache } from "lru-cache";
import { keyCacheMs } from "../../../engine/service/keyring.ts";
import type { Context } from "../../../shared/ports/context.ts";
import type { Scope } from "../../../shared/protocol/scopes.ts";
import { identityOf, readScopes } from "../../../shared/store/table/grants.ts";
import type { Access } from "../access/authenticate.ts";
import type { HttpEvent } from "./http.ts";

const cachedCallersMax = 1_000;

/** Gives a caller whose signature the front has checked the scopes that stacks have granted it. */
export function signedCallers(ctx: Context): Access<HttpEvent> {
  const cache = new LRUCache<string, Readonly<{ readAt: number; scopes: readonly Scope[] }>>({ max: cachedCallersMax });

  async function identify(_request: Request, event: HttpEvent) {
    const arn = event.requestContext.authorizer?.iam?.userArn;
    if (!arn) return undefined;
    const id = identityOf(arn);
    if (!id) return { id: arn, scopes: [] };
    const now = ctx.clock.now();
    let known = cache.get(id);
    if (!known || now - known.readAt >= keyCacheMs) {
      known = { readAt: now, scopes: await readScopes(ctx, id) };
      cache.set(id, known);
    }
    return { id, scopes: known.scopes };
  }

  return { kind: "external", identify };
}
