import { Hono } from "hono";
import type { ConsoleAssets, LoadConsole } from "../../../console/assets.ts";
import { shortHash } from "../../../shared/hash.ts";

/** Trusted Types with no policy make every way of turning a string into markup or code throw. */
const contentSecurityPolicy = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "img-src 'self'",
  "connect-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  "require-trusted-types-for 'script'",
  "trusted-types 'none'",
].join("; ");

const securityHeaders = {
  "content-security-policy": contentSecurityPolicy,
  "x-content-type-options": "nosniff",
  "referrer-policy": "no-referrer",
  "cross-origin-opener-policy": "same-origin",
};

const icon = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 32 32" fill="#14907f">
<rect x="2" y="21" width="28" height="9" rx="4.5"/><rect x="6" y="11" width="19" height="8" rx="4"/>
<rect x="12" y="2" width="11" height="7" rx="3.5"/></svg>`;

type File = Readonly<{ type: string; body: string; version: string }>;
type Site = Readonly<{ page: File; assets: ReadonlyMap<string, File> }>;

const fileOf = (type: string, body: string): File => ({
  type: `${type}; charset=utf-8`,
  body,
  version: shortHash(12, body),
});

/** Addresses in the page are relative, so it works under any path prefix. */
function siteOf({ script, style }: ConsoleAssets): Site {
  const assets = new Map([
    ["app.js", fileOf("text/javascript", script)],
    ["app.css", fileOf("text/css", style)],
    ["icon.svg", fileOf("image/svg+xml", icon)],
  ]);
  const address = (name: string) => `console/${name}?v=${assets.get(name)?.version}`;
  const page = `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<title>cairnlog</title>
<link rel="icon" href="${address("icon.svg")}">
<link rel="stylesheet" href="${address("app.css")}">
<script type="module" src="${address("app.js")}"></script>
</head>
<body><noscript>The cairnlog console needs JavaScript.</noscript></body>
</html>
`;
  return { page: fileOf("text/html", page), assets };
}

function serve(file: File, request: Request): Response {
  const etag = `"${file.version}"`;
  // Only an address that names these very bytes may be kept: during a deploy, an old function can answer a new page.
  const versioned = new URL(request.url).searchParams.get("v") === file.version;
  const headers = {
    ...securityHeaders,
    "cache-control": versioned ? "public, max-age=31536000, immutable" : "no-cache",
    etag,
  };
  if (request.headers.get("if-none-match")?.includes(etag)) return new Response(null, { status: 304, headers });
  return new Response(file.body, { headers: { ...headers, "content-type": file.type } });
}

/** The console's static files. They hold no data, so they need no key. */
export function consoleRoutes(load: LoadConsole): Hono {
  let loading: Promise<Site> | undefined;
  function site(): Promise<Site> {
    loading ??= load().then(siteOf, (error: unknown) => {
      loading = undefined;
      throw error;
    });
    return loading;
  }

  return new Hono()
    .get("/console", async (c) => serve((await site()).page, c.req.raw))
    .get("/console/", (c) => c.redirect("../console"))
    .get("/console/:name", async (c) => {
      const file = (await site()).assets.get(c.req.param("name"));
      return file ? serve(file, c.req.raw) : c.notFound();
    });
}
