import { type Context as Exchange, Hono } from "hono";
import { cors } from "hono/cors";
import type { LoadConsole } from "../../console/assets.ts";
import { Keyring } from "../../engine/service/keyring.ts";
import { asLogError, LogError, quote } from "../../shared/errors.ts";
import { CorruptData } from "../../shared/kafka/record.ts";
import type { Context } from "../../shared/ports/context.ts";
import type { LogFields } from "../../shared/ports/services.ts";
import type { Principal } from "../../shared/protocol/scopes.ts";
import { readTopicAhead } from "../../shared/store/table/topics.ts";
import { StoreError } from "../../shared/store-error.ts";
import { type Lease, WorkBudget } from "../../shared/work-budget.ts";
import { auditMessage } from "./access/audit.ts";
import { type Access, authenticate, type Gate, presentedKey } from "./access/authenticate.ts";
import { refuseForeign } from "./access/loopback.ts";
import { type BodyLimit, expandBody, receiveBody } from "./http/body.ts";
import { refuseIfAltered } from "./http/decoded-body.ts";
import { apiLimits } from "./http/limits.ts";
import { queryPairs } from "./http/parse.ts";
import { newProblem, type Problem, problemOf, problemResponse } from "./http/problem.ts";
import type { Call, Route } from "./http/route.ts";
import { consoleRoutes } from "./routes/console.ts";
import { apiRoutes } from "./routes/index.ts";
import { type BootstrapServers, serviceRoutes } from "./routes/service.ts";

/** `Env` is whatever the host passes as the second argument of `app.fetch`. */
export type AppOptions<Env = unknown> = Readonly<{
  access: Access<Env>;
  /** For a host with other fronts, so that a key deleted here stops working on those at once. */
  keyring?: Keyring;
  /** The origins whose pages may call the API, or `*`. None unless set. */
  corsOrigins?: readonly string[];
  console?: LoadConsole;
  bootstrapServers?: BootstrapServers;
  /** The host's own routes. They are guarded like the rest, and left out of the OpenAPI document. */
  extraRoutes?: readonly Route[];
  /** For a host that serves many requests at once. Past it, a request with a body gets 429. */
  budget?: WorkBudget;
  /** Whether the host's front turned the body into a string, and so may have altered it. */
  bodyWasDecoded?(env: Env): boolean;
  /** Aborted when the caller has gone, if the host can tell. */
  callerGone?(env: Env): AbortSignal | undefined;
  /** Names a request in the logs and in its problem object. Random unless set. */
  requestId?(request: Request, env: Env): string | undefined;
}>;

const anonymous: Principal = { id: "anonymous", scopes: [] };
const corsCacheSeconds = 600;

export function createApp<Env = unknown>(ctx: Context, options: AppOptions<Env>): Hono {
  const { access, corsOrigins = [], extraRoutes = [], budget = new WorkBudget(Infinity) } = options;
  const { keyring = new Keyring(ctx) } = options;
  const gate: Gate<Env> = { access, keyring };
  const routes = [...serviceRoutes(apiRoutes, options.bootstrapServers), ...apiRoutes, ...extraRoutes];
  const requestIdOf = (c: Exchange) => options.requestId?.(c.req.raw, c.env) ?? ctx.random.text(16);

  function checkOrigin(c: Exchange): void {
    if (access.kind === "open") refuseForeign(c.req.raw, corsOrigins);
  }

  async function serve(c: Exchange, route: Route): Promise<Response> {
    const lease = budget.lease();
    const logged: LogFields = {};
    try {
      const response = await run(c, route, lease, (fields) => Object.assign(logged, fields));
      if (route.audited) {
        const fields = { operation: route.operationId, path: c.req.path, ...logged, requestId: requestIdOf(c) };
        ctx.telemetry.log("info", auditMessage, fields);
      }
      return response;
    } catch (error) {
      return refuse(c, error, route, logged);
    } finally {
      lease.release();
    }
  }

  async function run(c: Exchange, route: Route, lease: Lease, addToLog: Call["addToLog"]): Promise<Response> {
    checkOrigin(c);
    const request = c.req.raw;
    const query = queryPairs(request.url);
    const urlKey = route.webhook ? query.find(([name]) => name === "token")?.[1] : undefined;
    // After a quiet spell both the key and the topic have to be read, and a producer need not wait for them in turn.
    const readsAhead = route.produces && keyring.mustRead(urlKey ?? presentedKey(request));
    const [caller] = await Promise.all([
      route.isPublic ? anonymous : authenticate(gate, request, c.env, urlKey),
      readsAhead && readTopicAhead(ctx, c.req.param("topic") ?? ""),
    ]);
    // A change that fails may still have happened, so its entry names the caller too.
    if (route.audited) addToLog({ caller: caller.id });

    async function readBody(limit?: BodyLimit): Promise<Buffer> {
      const sent = await receiveBody(request, lease, limit);
      // The sender chooses when its body ends, which may be long after its key has.
      if (!route.isPublic) await authenticate(gate, request, c.env, urlKey);
      if (options.bodyWasDecoded?.(c.env)) refuseIfAltered(request, sent, route.webhook === true);
      return expandBody(request, sent, lease, limit);
    }

    const pathPairs = Object.entries<string>(c.req.param());
    const call = { ctx, caller, limits: apiLimits, signal: options.callerGone?.(c.env) };
    return route.run({ ...call, keyring, request, pathPairs, queryPairs: query, lease, readBody, addToLog });
  }

  /** Logs the operation and never the query, which may hold a key or a record's key. */
  function refuse(c: Exchange, error: unknown, route?: Route, logged?: LogFields): Response {
    const expected = expectedProblem(error);
    const problem = expected ?? newProblem(500, "INTERNAL_ERROR", "The service met a bug, which its logs describe");
    if (route?.produces) problem.written ??= expected ? "no" : "maybe";
    if (problem.status >= 429) {
      problem.requestId = requestIdOf(c);
      const { code, requestId } = problem;
      const cause = expected?.detail ?? (error instanceof Error ? error.stack : String(error));
      const fields = { operation: route?.operationId, path: c.req.path, ...logged, code, cause, requestId };
      ctx.telemetry.log(expected ? "warn" : "error", "A request failed", fields);
    }
    return problemResponse(problem);
  }

  async function refuseUnknown(c: Exchange): Promise<Response> {
    await authenticate(gate, c.req.raw, c.env);
    const { method, path } = c.req;
    const allowed = routes.filter((route) => matches(route.path, path)).map((route) => route.method);
    if (allowed.length === 0) throw new LogError("NOT_FOUND", `There is no route ${quote(path)}; see /v1/openapi.json`);
    const allow = allowed.join(", ");
    return problemResponse(newProblem(405, "INVALID_REQUEST", `This route takes ${allow}, not ${method}`), { allow });
  }

  const app = new Hono();
  if (corsOrigins.length > 0) {
    const origin = corsOrigins.includes("*") ? "*" : [...corsOrigins];
    app.use(cors({ origin, exposeHeaders: ["*"], maxAge: corsCacheSeconds }));
  }
  for (const route of routes) {
    const pattern = route.path.replace(/\{(\w+)\}/g, ":$1");
    app.on(route.method, pattern, (c) => serve(c, route));
  }
  const rest = new Hono().use(async (c, next) => {
    checkOrigin(c);
    await next();
  });
  if (options.console)
    rest.route(
      "/",
      consoleRoutes(options.console).get("/", (c) => c.redirect("console")),
    );
  rest.notFound(refuseUnknown).onError((error, c) => refuse(c, error));
  return app.notFound((c) => rest.fetch(c.req.raw, c.env));
}

function expectedProblem(error: unknown): Problem | undefined {
  if (error instanceof CorruptData) return problemOf(new LogError("STORAGE_ERROR", error.message));
  return error instanceof LogError || error instanceof StoreError ? problemOf(asLogError(error)) : undefined;
}

function matches(template: string, path: string): boolean {
  const wanted = template.split("/");
  const given = path.split("/");
  return (
    wanted.length === given.length &&
    wanted.every((part, index) => (part.startsWith("{") ? given[index] !== "" : part === given[index]))
  );
}
