import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";
import { gunzipSync } from "node:zlib";

export type Seen = { method: string; url: URL; headers: Record<string, string>; body: Buffer; json: () => unknown };
export type Answer = { status: number; body: unknown; headers?: Record<string, string> };
/** `pass` sends the request on and gives the answer. `hang-up` closes the connection without one. */
export type Rule = (request: Seen, pass: () => Promise<Answer>) => Promise<Answer | "hang-up"> | Answer | "hang-up";

export const isProduce = ({ method, url }: Seen) => method === "POST" && url.pathname.endsWith("/records");

export const problem = (status: number, code: string, written?: string): Answer & { body: object } => ({
  status,
  body: { status, code, detail: `A ${code} from the test`, retriable: status >= 429, written },
});

/** A loopback proxy that can lose, delay and replace what goes to `target` and back. */
export async function startFront(target = "") {
  const seen: Seen[] = [];
  const front = { url: "", seen, rule: undefined as Rule | undefined, close };
  const server = createServer(async (incoming, outgoing) => {
    const body = await buffer(incoming).catch(() => undefined);
    if (!body) return;
    const { host, connection, "content-length": _, ...headers } = incoming.headers as Record<string, string>;
    const json = () => JSON.parse(String(headers["content-encoding"] ? gunzipSync(body) : body));
    const request = { method: incoming.method ?? "", url: new URL(incoming.url ?? "", front.url), headers, body, json };
    seen.push(request);
    async function pass(): Promise<Answer> {
      const init = { method: request.method, headers, body: request.body.length > 0 ? request.body : undefined };
      const response = await fetch(target + incoming.url, init);
      return { status: response.status, body: await response.text() };
    }
    const answer = await Promise.resolve(front.rule ? front.rule(request, pass) : pass()).catch(
      () => "hang-up" as const,
    );
    if (answer === "hang-up") return void outgoing.destroy();
    outgoing.writeHead(answer.status, answer.headers);
    outgoing.end(typeof answer.body === "string" ? answer.body : JSON.stringify(answer.body));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  front.url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  async function close() {
    server.close().closeAllConnections();
    await once(server, "close");
  }
  return front;
}

/** Meets the requests that `matches` with each of `rules` in turn, and passes everything else on. */
export function inTurn(matches: (request: Seen) => boolean, ...rules: Rule[]): Rule {
  return (request, pass) => (matches(request) ? rules.shift() : undefined)?.(request, pass) ?? pass();
}

export const loseAnswer: Rule = async (_, pass) => {
  await pass();
  return "hang-up";
};
