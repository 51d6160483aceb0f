import { encodeResponse, type RequestHeader, readRequestBody } from "../shared/kafka/wire/frames.ts";
import type { Reader } from "../shared/kafka/wire/reader.ts";
import type { Api, RequestOf, ResponseOf } from "../shared/kafka/wire/schema.ts";
import type { Lease } from "../shared/work-budget.ts";

/** What a handler knows beside the request. */
export type Call<Context, Principal> = Readonly<{
  ctx: Context;
  /** As last confirmed, so a change to a key reaches its open connections. */
  principal: Principal;
  version: number;
  /** Empty if the client sent none. */
  clientId: string;
  clientAddress: string;
  /** The gateway's own address on this connection. */
  localAddress: string;
  /** The node whose port the client connected to. */
  nodeId: number;
  /** The port of every node, by its id. */
  ports: ReadonlyMap<number, number>;
  /**
   * Fires when the connection closes, or the gateway starts to. Stop waiting then, and answer with what there is. Do
   * not abandon a write: a producer with acks=0 may hang up as soon as it has sent its last request.
   */
  signal: AbortSignal;
  /** Counts memory that the handler is about to fill, such as fetched batches. Released once the answer is sent. */
  lease: Lease;
  /** The same object for every request on a connection. See `perConnection`. */
  connection: object;
  /** Lets the connection's next request start before this one has finished, if that one's handler `overlaps`. */
  startNext(): void;
  /** Starts no more of the connection's requests, and closes it once those in hand, this one included, are answered. */
  close(reason: string): void;
}>;

/** A handler's result when the client expects no answer, as with acks=0. */
export const noResponse = Symbol("noResponse");

/** Thrown by a handler to close the connection once earlier requests are answered. The message is logged. */
export class CloseConnection extends Error {
  override readonly name = "CloseConnection";
}

export type HandlerOptions = Readonly<{
  /**
   * A request normally starts once all earlier ones on its connection have finished, as in Kafka. With this it starts
   * once each of them has finished or called `startNext`. Answers leave in the order of the requests either way.
   */
  overlaps?: boolean;
}>;

export type Handler<Context, Principal> = Readonly<{
  api: Api;
  overlaps: boolean;
  /** Decodes the request at once. The function that it returns runs the handler and gives the frame to send. */
  accept(reader: Reader, header: RequestHeader): (call: Call<Context, Principal>) => Promise<Uint8Array[]>;
}>;

type Outcome<A extends Api> = ResponseOf<A> | typeof noResponse;

/** Gives `handler(api, async (request, call) => response)` for one kind of context and principal. */
export function handlerFactory<Context, Principal>() {
  return <A extends Api>(
    api: A,
    handle: (request: RequestOf<A>, call: Call<Context, Principal>) => Promise<NoInfer<Outcome<A>>>,
    { overlaps = false }: HandlerOptions = {},
  ): Handler<Context, Principal> => ({
    api,
    overlaps,
    accept(reader, header) {
      const request = readRequestBody(reader, api, header.version);
      return async (call) => {
        const response = await handle(request, call);
        return response === noResponse ? [] : encodeResponse(api, header, response);
      };
    },
  });
}

/** State that is made at its first use on a connection, and goes with the connection. */
export function perConnection<State extends object>(create: () => State): (call: { connection: object }) => State {
  const states = new WeakMap<object, State>();
  return ({ connection }) => {
    const state = states.get(connection) ?? create();
    states.set(connection, state);
    return state;
  };
}
