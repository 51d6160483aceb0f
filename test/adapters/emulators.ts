import { once } from "node:events";
import { createServer, request } from "node:http";
import dynalite from "dynalite";
import { buildApp } from "fauxqs";

const urlOf = (server) => `http://127.0.0.1:${server.address().port}`;

export const clientConfig = (endpoint) => ({
  endpoint,
  region: "us-east-1",
  credentials: { accessKeyId: "test", secretAccessKey: "testtest" },
});

export async function serveOnLoopback(server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: urlOf(server),
    async close() {
      const closed = new Promise((resolve) => server.close(resolve));
      server.closeAllConnections();
      await closed;
    },
  };
}

export const startDynalite = () => serveOnLoopback(dynalite({ createTableMs: 0 }));

/** A server that hands each request, with its whole body, to `handle`. */
export function startStub(handle) {
  return serveOnLoopback(
    createServer((incoming, response) => {
      incoming.toArray().then(
        (chunks) =>
          handle(
            { url: incoming.url, method: incoming.method, headers: incoming.headers, body: Buffer.concat(chunks) },
            response,
          ),
        () => response.destroy(),
      );
    }),
  );
}

/**
 * DynamoDB (dynalite), S3 and SQS (fauxqs) behind one address. Each function pushed on `faults` takes over one request,
 * and gets `forward`, which sends it to the emulator and resolves to the answer.
 */
export async function startEmulators() {
  const dynamo = await startDynalite();
  const fauxqs = buildApp({ logger: false });
  const fauxqsUrl = await fauxqs.listen({ host: "127.0.0.1", port: 0 });
  const faults = [];
  const requests = [];
  const exchanges = [];
  const front = await startStub((sent, response) => {
    const { url, method, headers, body } = sent;
    requests.push(sent);
    const target = headers["x-amz-target"]?.startsWith("DynamoDB") ? dynamo.url : fauxqsUrl;
    const forward = async () => {
      const [answer] = await once(request(target + url, { method, headers }).end(body), "response");
      return { status: answer.statusCode, headers: answer.headers, body: Buffer.concat(await answer.toArray()) };
    };
    exchanges.push((faults.shift() ?? passOn)({ forward, response }).catch(() => response.destroy()));
  });
  return {
    url: front.url,
    faults,
    requests,
    async close() {
      await front.close();
      // dynalite throws if it is closed in the middle of a write.
      await Promise.all(exchanges);
      fauxqs.server.closeAllConnections();
      await Promise.all([dynamo.close(), fauxqs.close()]);
    },
  };
}

async function passOn({ forward, response }) {
  const { status, headers, body } = await forward();
  response.writeHead(status, headers).end(body);
}

export async function loseAnswer({ forward, response }) {
  await forward();
  response.destroy();
}

export async function stallBody({ forward, response }) {
  const { status, headers, body } = await forward();
  response.writeHead(status, headers).write(body.subarray(0, body.length >> 1));
}

export async function cutBody(exchange) {
  const { status, headers, body } = await exchange.forward();
  exchange.response
    .writeHead(status, headers)
    .write(body.subarray(0, body.length >> 1), () => exchange.response.destroy());
}

export const answerWith =
  (status, body, headers = {}) =>
  async ({ response }) =>
    response.writeHead(status, headers).end(body);

export const jsonError = (status, name, more = {}) =>
  answerWith(status, JSON.stringify({ __type: `com.amazonaws#${name}`, message: "as staged", ...more }), {
    "content-type": "application/x-amz-json-1.0",
  });

export const xmlError = (status, code) =>
  answerWith(status, `<Error><Code>${code}</Code><Message>as staged</Message></Error>`);
