import * as z from "zod";
import type { Call as ServiceCall } from "../../../engine/service/call.ts";
import type { Keyring } from "../../../engine/service/keyring.ts";
import type { LogFields } from "../../../shared/ports/services.ts";
import { authorize, authorizeSome, authorizeSomeAdmin, type Scope } from "../../../shared/protocol/scopes.ts";
import type { Lease } from "../../../shared/work-budget.ts";
import { type BodyLimit, parseJson } from "./body.ts";
import { type Pairs, parse, parseParameters } from "./parse.ts";
import { jsonResponse, respond } from "./respond.ts";

/** An authenticated request. */
export type Call = ServiceCall &
  Readonly<{
    keyring: Keyring;
    request: Request;
    pathPairs: Pairs;
    queryPairs: Pairs;
    /** Counts what the request holds in memory, until it is answered. */
    lease: Lease;
    /** The body after gzip. Refuses a caller whose key was deleted, or expired, while the body arrived. */
    readBody(limit?: BodyLimit): Promise<Buffer>;
    /** Adds to the request's log entry what its path does not say. */
    addToLog(fields: LogFields): void;
  }>;

export type ByMediaType = Readonly<Record<string, z.ZodType>>;

/** What the OpenAPI document says of a route. */
type Description = Readonly<{
  method: "GET" | "POST" | "PUT" | "PATCH" | "DELETE";
  /** With parameters in braces: `/v1/topics/{topic}`. */
  path: string;
  operationId: string;
  tag: string;
  summary: string;
  description?: string;
  /** Of a success; 200 unless set. */
  status?: 201 | 204;
  /** A success is logged with its caller. */
  audited?: boolean;
  /** Every refusal says whether the records were `written`. */
  produces?: boolean;
  /** Takes a key as `?token=`, and leaves query parameters outside its schema to the handler. */
  webhook?: boolean;
  /** Request headers and bodies that the handler reads itself, and answers that it builds itself. */
  headers?: z.ZodObject;
  rawBodies?: ByMediaType;
  otherAnswers?: Readonly<Record<number, ByMediaType>>;
}>;

type Schemas<Params, Query, Body, Result> = Readonly<{
  params?: Params;
  query?: Query;
  body?: Body;
  response?: Result;
}>;

/**
 * What is checked before the body is read. The service then checks it again, with whatever the body names.
 * - a function: the scope that the caller must hold, which is the `needs` of the service's operation;
 * - `someAdmin`, `someProduce`, `someProduceOrConsume`: the caller must be allowed that action on something;
 * - `anyKey`: any valid key gets in, and the service leaves out what it may not see;
 * - `nothing`: no key is needed.
 */
type Needs<Params> =
  ((params: Params) => Scope) | "someAdmin" | "someProduce" | "someProduceOrConsume" | "anyKey" | "nothing";

export type Route = Description &
  Schemas<z.ZodObject, z.ZodObject, z.ZodType, z.ZodType> &
  Readonly<{ isPublic: boolean; run(call: Call): Promise<Response> }>;

type DeepReadonly<T> = T extends object ? { readonly [K in keyof T]: DeepReadonly<T[K]> } : T;

const none = z.object({});

/**
 * Declares a route once, for the router, the checks and the OpenAPI document. Bodies should be `z.strictObject`s,
 * with a `max` on every list.
 * The handler returns a value of the `response` schema, nothing for a 204, or a `Response`; it refuses by throwing.
 */
export function route<
  Params extends z.ZodObject = typeof none,
  Query extends z.ZodObject = typeof none,
  Body extends z.ZodType = z.ZodUndefined,
  Result extends z.ZodType = z.ZodVoid,
>(
  definition: Description &
    Schemas<Params, Query, Body, Result> &
    Readonly<{
      needs: Needs<z.output<Params>>;
      handle(
        call: Call & Readonly<{ params: z.output<Params>; query: z.output<Query>; body: z.output<Body> }>,
      ): Promise<DeepReadonly<z.output<NoInfer<Result>>> | Response>;
    }>,
): Route {
  const { needs, handle, ...described } = definition;
  const { status = 200, webhook } = described;
  const querySchema = (described.query ?? none) as Query;

  async function run(call: Call): Promise<Response> {
    const params = parseParameters((described.params ?? none) as Params, call.pathPairs, "path parameter");
    if (typeof needs === "function") authorize(call.caller, needs(params));
    if (needs === "someAdmin") authorizeSomeAdmin(call.caller);
    if (needs === "someProduce") authorizeSome(call.caller, "produce");
    if (needs === "someProduceOrConsume") authorizeSome(call.caller, "produce", "consume");
    const pairs = call.queryPairs.filter(([name]) => !webhook || Object.hasOwn(querySchema.shape, name));
    const query = parseParameters(querySchema, pairs, "query parameter");
    const body = described.body && parse(described.body, parseJson(await call.readBody(), call.lease), "field");
    const result = await handle({ ...call, params, query, body: body as z.output<Body> });
    if (result instanceof Response) return result;
    return status === 204 ? respond(null, status, {}) : jsonResponse(JSON.stringify(result), status);
  }

  return { ...described, isPublic: needs === "nothing", run };
}
