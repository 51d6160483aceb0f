import { once } from "node:events";
import { connect as connectTcp } from "node:net";
import { type ConnectionOptions, connect as connectTls } from "node:tls";
import { SocketReader } from "../../gateway/socket-reader.ts";
import { SaslAuthenticate, SaslHandshake } from "../../shared/kafka/wire/apis.ts";
import { decodeResponse, encodeRequest } from "../../shared/kafka/wire/frames.ts";
import type { Api, Encodable } from "../../shared/kafka/wire/schema.ts";

export type TestClient = Awaited<ReturnType<typeof connect>>;

export const plainToken = (password: string) => Buffer.from(`\0user\0${password}`);

/** A bare Kafka client on one loopback connection. It reads only while an answer, or the close, is awaited. */
export async function connect(port: number, options: { clientId?: string; tls?: ConnectionOptions } = {}) {
  const { clientId = "test", tls } = options;
  const address = { host: "127.0.0.1", port };
  const socket = tls ? connectTls({ ...address, ...tls }) : connectTcp({ ...address, noDelay: true });
  await once(socket, tls ? "secureConnect" : "connect");
  // A reset shows as the end of the input.
  socket.on("error", () => {});
  const input = new SocketReader(socket);
  let lastId = 0;
  let reading: Promise<unknown> = Promise.resolve();

  function inTurn<T>(read: () => Promise<T>): Promise<T> {
    const result = reading.then(read);
    reading = result.catch(() => {});
    return result;
  }

  async function readExactly(length: number) {
    const bytes = await input.read(length);
    if (bytes.length < length) throw new Error("The gateway closed the connection");
    return bytes;
  }

  const readFrame = () => inTurn(async () => readExactly((await readExactly(4)).readInt32BE()));

  /** Expects no answer. Returns the correlation id. */
  function sendOnly<A extends Api>(api: A, request: Encodable<A["request"]>, version = api.maxVersion) {
    socket.write(Buffer.concat(encodeRequest(api, { version, correlationId: ++lastId, clientId }, request)));
    return lastId;
  }

  /** Writes at once, so calls that are not awaited are pipelined. */
  async function send<A extends Api>(api: A, request: Encodable<A["request"]>, version = api.maxVersion) {
    const id = sendOnly(api, request, version);
    const { correlationId, response } = decodeResponse(api, version, await readFrame());
    if (correlationId !== id) throw new Error(`Request ${id} got the answer to request ${correlationId}`);
    return response;
  }

  return {
    socket,
    send,
    sendOnly,
    readFrame,
    async login(password: string) {
      await send(SaslHandshake, { mechanism: "PLAIN" });
      return send(SaslAuthenticate, { authBytes: plainToken(password) });
    },
    write: (bytes: Uint8Array) => void socket.write(bytes),
    /** Resolves when the gateway has closed, with the number of bytes that nobody had asked for. */
    get closed(): Promise<number> {
      return inTurn(async () => {
        let unread = 0;
        for (let bytes = await input.read(65_536); bytes.length > 0; bytes = await input.read(65_536)) {
          unread += bytes.length;
        }
        return unread;
      });
    },
    close: () => void socket.destroy(),
  };
}
