import type { APIGatewayProxyEventV2, APIGatewayProxyStructuredResultV2 } from "aws-lambda";

/** What both fronts send. Only one that checks signatures adds the caller. */
export type HttpEvent = APIGatewayProxyEventV2 & { requestContext: { authorizer?: { iam?: { userArn?: string } } } };

// An HTTP API decodes the path. Left so, `orders#1` or `orders\t` would be read as the topic `orders`.
const outsidePath = /[^\w!$&'()*+,;=:@%/.~-]/gu;

/** A URL's parser also drops `.` and `..`, but the route is chosen, and checked, by what is left. */
export function requestOf(event: HttpEvent): Request {
  const { http } = event.requestContext;
  const path = event.rawPath.replace(outsidePath, (found) => Buffer.from(found).toString("hex").replace(/../g, "%$&"));
  const url = new URL(`https://function${path}`);
  url.search = event.rawQueryString;

  const headers = new Headers();
  for (const [name, value = ""] of Object.entries(event.headers)) {
    // As Node's own server gives them: a character for each byte.
    headers.set(name, Buffer.from(value).toString("latin1"));
  }
  const hasBody = event.body !== undefined && http.method !== "GET" && http.method !== "HEAD";
  const body = hasBody ? Buffer.from(event.body ?? "", event.isBase64Encoded ? "base64" : "utf8") : null;
  return new Request(url, { method: http.method, headers, body });
}

/** Both fronts send a body of a text type as a string, and any other in base64. */
export const bodyWasDecoded = (event: HttpEvent): boolean => !event.isBase64Encoded;

/** Always in base64, whose size is known in advance, unlike that of escaped text. */
export async function resultOf(response: Response): Promise<APIGatewayProxyStructuredResultV2> {
  return {
    statusCode: response.status,
    headers: Object.fromEntries(response.headers),
    body: Buffer.from(await response.arrayBuffer()).toString("base64"),
    isBase64Encoded: true,
  };
}
