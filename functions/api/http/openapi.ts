import { STATUS_CODES } from "node:http";
import * as z from "zod";
import { problemSchema, problemType } from "./problem.ts";
import type { ByMediaType, Route } from "./route.ts";

type JsonSchema = z.core.JSONSchema.JSONSchema;

/** Converts zod schemas, and gathers those with an `id` as the document's components. */
class Components {
  readonly schemas: Record<string, unknown> = {};

  convert(schema: z.ZodType): JsonSchema {
    // Wrapped, so that a schema with an id is a reference even at the root.
    const text = JSON.stringify(z.toJSONSchema(z.object({ root: schema }), { io: "input", override: dropSafeBounds }));
    const { $defs, properties } = JSON.parse(text.replaceAll("#/$defs/", "#/components/schemas/"));
    Object.assign(this.schemas, $defs);
    return properties.root;
  }

  content(byType: ByMediaType) {
    return Object.fromEntries(Object.entries(byType).map(([type, schema]) => [type, { schema: this.convert(schema) }]));
  }

  parameters(place: "path" | "query" | "header", schema: z.ZodObject | undefined) {
    const { properties = {}, required = [] } = schema ? this.convert(schema) : {};
    return Object.entries(properties as Record<string, JsonSchema>).map(([name, { description, ...rest }]) => ({
      name,
      in: place,
      required: required.includes(name),
      description,
      schema: rest,
    }));
  }
}

/** Every integer has these bounds, and saying so each time hides the ones that matter. */
function dropSafeBounds({ jsonSchema }: { jsonSchema: JsonSchema }): void {
  if (jsonSchema.minimum === Number.MIN_SAFE_INTEGER) delete jsonSchema.minimum;
  if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum;
  if (jsonSchema.type === "integer") jsonSchema.format = "int64";
}

function operationOf(route: Route, components: Components) {
  const { operationId, summary, description, status = 200, response, body, otherAnswers = {} } = route;
  const answers = {
    ...otherAnswers,
    [status]: { ...(response && { "application/json": response }), ...otherAnswers[status] },
  };
  const successes = Object.entries(answers).map(([code, byType]) => [
    code,
    { description: STATUS_CODES[code], ...(code !== "204" && { content: components.content(byType) }) },
  ]);
  const refusal = { content: components.content({ [problemType]: problemSchema }) };
  const bodies = body ? { "application/json": body } : route.rawBodies;
  return {
    operationId,
    tags: [route.tag],
    summary,
    description,
    security: route.isPublic ? [] : [{ bearer: [] }, { basic: [] }, ...(route.webhook ? [{ urlKey: [] }] : [])],
    parameters: [
      ...components.parameters("path", route.params),
      ...components.parameters("query", route.query),
      ...components.parameters("header", route.headers),
    ],
    requestBody: bodies && {
      required: body ? !body.safeParse({}).success : !route.webhook,
      content: components.content(bodies),
    },
    responses: {
      ...Object.fromEntries(successes),
      "4XX": { description: "The request was refused.", ...refusal },
      "503": { description: "The request may succeed later.", ...refusal },
    },
  };
}

export function openApiDocument(routes: readonly Route[]): object {
  const components = new Components();
  const paths: Record<string, object> = {};
  for (const route of routes) {
    paths[route.path] = { ...paths[route.path], [route.method.toLowerCase()]: operationOf(route, components) };
  }
  return {
    openapi: "3.1.0",
    info: {
      title: "cairnlog",
      version: "1",
      description: "Kafka's replicated log over HTTP. Unknown fields and query parameters are refused by name.",
    },
    paths,
    components: {
      schemas: components.schemas,
      securitySchemes: {
        bearer: { type: "http", scheme: "bearer" },
        basic: { type: "http", scheme: "basic", description: "The key is the password; the user name is ignored." },
        urlKey: { type: "apiKey", in: "query", name: "token", description: "Only a key made with `inUrl`." },
      },
    },
  };
}
