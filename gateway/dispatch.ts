import * as apis from "../shared/kafka/wire/apis.ts";
import { type RequestHeader, readRequestHeader } from "../shared/kafka/wire/frames.ts";
import type { Reader } from "../shared/kafka/wire/reader.ts";
import { hasVersion } from "../shared/kafka/wire/schema.ts";
import { answerApiVersions } from "./api-versions.ts";
import type { Authentication } from "./authentication.ts";
import { type Call, CloseConnection, type Handler } from "./handler.ts";
import type { Reply } from "./pipeline.ts";

export type Dispatched<Context, Principal> = Readonly<
  | { kind: "builtIn"; run(): Promise<Reply> }
  | {
      kind: "handler";
      header: RequestHeader;
      overlaps: boolean;
      run(call: Call<Context, Principal>): Promise<Reply>;
    }
>;

function nameOfApi(key: number): string {
  return Object.values(apis).find((api) => api.key === key)?.name ?? `API key ${key}`;
}

/** Finds who answers a frame. Like Kafka, it has no answer for an unknown API or version but to close. */
export function dispatch<Context, Principal>(
  reader: Reader,
  handlers: ReadonlyMap<number, Handler<Context, Principal>>,
  authentication: Authentication<Principal>,
): Dispatched<Context, Principal> {
  const header = readRequestHeader(reader);
  const { apiKey, version } = header;
  if (apiKey === apis.ApiVersions.key) {
    const handled = [...handlers.values()].map(({ api }) => api);
    return { kind: "builtIn", run: async () => ({ frame: answerApiVersions(handled, header, reader) }) };
  }
  if (apiKey === apis.SaslHandshake.key && hasVersion(apis.SaslHandshake, version)) {
    return { kind: "builtIn", run: async () => authentication.handshake(header, reader) };
  }
  if (apiKey === apis.SaslAuthenticate.key && hasVersion(apis.SaslAuthenticate, version)) {
    return { kind: "builtIn", run: () => authentication.authenticate(header, reader) };
  }
  const handler = handlers.get(apiKey);
  if (!handler || !hasVersion(handler.api, version)) {
    throw new CloseConnection(`version ${version} of ${nameOfApi(apiKey)} is not supported`);
  }
  if (authentication.principal === undefined) {
    const advice = "use SASL PLAIN with an API key as the password";
    throw new CloseConnection(`it sent ${handler.api.name} before authenticating; ${advice}`);
  }
  const run = handler.accept(reader, header);
  return { kind: "handler", header, overlaps: handler.overlaps, run: async (call) => ({ frame: await run(call) }) };
}
