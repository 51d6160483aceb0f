const commonHeaders = { "cache-control": "no-store", "x-content-type-options": "nosniff" };

export function respond(body: string | Uint8Array | null, status: number, headers: Record<string, string>): Response {
  return new Response(body, { status, headers: { ...commonHeaders, ...headers } });
}

export function jsonResponse(json: string, status = 200, headers: Record<string, string> = {}): Response {
  return respond(json, status, { "content-type": "application/json", ...headers });
}
