import { setMaxListeners } from "node:events";
import type { Socket } from "node:net";
import type { Clock } from "../shared/clock.ts";
import { MalformedMessage, Reader } from "../shared/kafka/wire/reader.ts";
import { sizeOf } from "../shared/kafka/wire/writer.ts";
import type { LogFields, Telemetry } from "../shared/ports/services.ts";
import { type Lease, memoryOfBody, type WorkBudget } from "../shared/work-budget.ts";
import { type Access, Authentication } from "./authentication.ts";
import { dispatch } from "./dispatch.ts";
import { CloseConnection, type Handler } from "./handler.ts";
import { type Limits, smallFrameBytes } from "./limits.ts";
import { Pipeline, type Reply } from "./pipeline.ts";
import { headerBytesMin, tlsFailure, wrongProtocol } from "./sniff.ts";
import { SocketReader } from "./socket-reader.ts";

export type ConnectionSettings<Context, Principal> = Access<Principal> &
  Readonly<{
    ctx: Context;
    handlers: ReadonlyMap<number, Handler<Context, Principal>>;
    ports: ReadonlyMap<number, number>;
    budget: WorkBudget;
    clock: Clock;
    telemetry: Pick<Telemetry, "log">;
    limits: Limits;
  }>;

/** The budget is shared with HTTP and tells nobody when it has room, so a paused connection asks again. */
const budgetPollMs = 10;
/** About what one decoded array element takes on the heap. */
const elementBytes = 200;
/** Ordinary requests have fewer elements, and are not refused for them. */
const uncountedElementsMax = 2000;
/** How long a client has to hang up after the last answer. */
const lingerMs = 1000;

/** One client's socket: reads requests, starts their handlers in order, and sends the answers in order. */
export class Connection<Context, Principal> {
  readonly #socket: Socket;
  readonly #settings: ConnectionSettings<Context, Principal>;
  readonly #peer: Readonly<{ nodeId: number; clientAddress: string; localAddress: string }>;
  readonly #input: SocketReader;
  readonly #authentication: Authentication<Principal>;
  readonly #pipeline = new Pipeline(() => this.#wake());
  readonly #aborter = new AbortController();
  #clientId: string | undefined;
  #unsentAnswers = 0;
  #closing = false;
  /** Set once a request has ended the connection. An answer to a later one would be taken for the answer to it. */
  #muted = false;
  #wake = () => {};

  constructor(socket: Socket, nodeId: number, settings: ConnectionSettings<Context, Principal>) {
    this.#socket = socket;
    this.#settings = settings;
    this.#peer = { nodeId, clientAddress: socket.remoteAddress ?? "", localAddress: socket.localAddress ?? "" };
    this.#input = new SocketReader(socket);
    this.#authentication = new Authentication(settings, (reason) => this.close(reason));
    // A fetch listens once for each partition that it waits on.
    setMaxListeners(0, this.#aborter.signal);
    // Requests that arrived before the client hung up still run, because acks=0 producers do not wait for them.
    socket.on("end", () => this.#aborter.abort());
    socket.on("close", () => {
      this.#aborter.abort();
      this.#wake();
    });
    socket.on("drain", () => this.#wake());
    socket.on("error", (error) => {
      const reason = tlsFailure(error);
      if (reason) this.close(reason);
    });
  }

  /** Serves until either side closes. Never rejects. */
  async serve(): Promise<void> {
    while (!this.#closing) {
      const lease = this.#settings.budget.lease();
      let started = false;
      try {
        const frame = await this.#readFrame(lease);
        if (frame) started = await this.#start(frame, lease);
        else this.close();
      } catch (error) {
        this.#closeFor(error);
      }
      if (!started) lease.release();
    }
    const { limits } = this.#settings;
    await this.#until(() => this.#pipeline.size === 0 && this.#unsentAnswers === 0, limits.closeMsMax);
    this.#input.discard();
    this.#socket.end();
    await this.#until(() => this.#socket.destroyed, lingerMs);
    this.#socket.destroy();
  }

  /** Starts no more requests, and closes once those in hand are answered. Only the first reason is logged. */
  close(reason?: string): void {
    if (this.#closing) return;
    this.#closing = true;
    if (reason) this.#log("warn", reason);
    this.#authentication.stop();
    this.#input.stop();
    this.#aborter.abort();
    this.#wake();
  }

  #closeFor(error: unknown): void {
    if (error instanceof CloseConnection) this.close(error.message);
    else if (error instanceof MalformedMessage) this.close(`a request is malformed. ${error.message}`);
    else {
      const { name, stack } = error instanceof Error ? error : new Error(String(error));
      // A bug is logged even if the connection is closing already. A wait that the signal ended is none.
      const wasAborted = name === "AbortError" && this.#aborter.signal.aborted;
      if (!wasAborted) this.#log("error", `a request failed: ${error}`, { stack });
      this.close();
    }
  }

  #log(level: "warn" | "error", reason: string, fields: LogFields = {}): void {
    const { clientAddress, nodeId } = this.#peer;
    const client = { clientAddress, nodeId, clientId: this.#clientId };
    this.#settings.telemetry.log(level, `Closed a Kafka connection: ${reason}`, { ...client, ...fields });
  }

  /** Gives nothing at the end of the input. The frame's memory is counted before it is allocated. */
  async #readFrame(lease: Lease): Promise<Buffer | undefined> {
    const { clock, limits } = this.#settings;
    const prefix = await this.#readPrefix();
    if (prefix.length === 0) return undefined;
    if (prefix.length < 4) throw new CloseConnection("a request was cut short within its size");
    const size = this.#checkedSize(prefix);

    const giveUpAt = clock.now() + limits.transferMsMax;
    while (!tryAdd(lease, memoryOfBody(size)) && (size > smallFrameBytes || this.#pipeline.size > 0)) {
      if (clock.now() >= giveUpAt) throw new CloseConnection(`no memory came free for a request of ${size} bytes`);
      if (await this.#until(() => this.#closing, budgetPollMs)) return undefined;
    }

    const cancel = clock.after(limits.transferMsMax, () =>
      this.close(`a request of ${size} bytes did not arrive within ${limits.transferMsMax} ms`),
    );
    const frame = await this.#input.read(size).finally(cancel);
    if (frame.length < size) throw new CloseConnection(`a request was cut short at ${frame.length} of ${size} bytes`);
    return frame;
  }

  /** A connection is idle when a whole period passes in which it sends nothing and waits for nothing. */
  async #readPrefix(): Promise<Buffer> {
    const { clock, limits } = this.#settings;
    let cancel = () => {};
    const watch = () => {
      const wasWaiting = this.#pipeline.size > 0;
      cancel = clock.after(limits.idleMs, () => (wasWaiting ? watch() : this.close()));
    };
    watch();
    return this.#input.read(4).finally(() => cancel());
  }

  #checkedSize(prefix: Buffer): number {
    const size = prefix.readInt32BE();
    const authenticated = this.#authentication.principal !== undefined;
    const min = this.#authentication.expectsBareToken ? 0 : headerBytesMin;
    const max = authenticated ? this.#settings.limits.frameBytesMax : smallFrameBytes;
    if (size >= min && size <= max) return size;
    const allowed = `${min} to ${max} are allowed${authenticated ? "" : " before authentication"}`;
    throw new CloseConnection(wrongProtocol(prefix) ?? `a request claims to have ${size} bytes; ${allowed}`);
  }

  /** Waits for the request's turn and starts it. It then owns the lease. Gives false if the connection closed first. */
  async #start(frame: Buffer, lease: Lease): Promise<boolean> {
    const { ctx, ports, handlers } = this.#settings;
    const authentication = this.#authentication;
    const reader = new Reader(frame);
    const request = authentication.expectsBareToken
      ? ({ kind: "builtIn", run: () => authentication.bareToken(frame) } as const)
      : dispatch(reader, handlers, authentication);
    if (reader.elements > uncountedElementsMax && !tryAdd(lease, reader.elements * elementBytes)) {
      throw new CloseConnection(`there is no memory for a request of ${reader.elements} elements`);
    }

    await this.#until(() => this.#closing || this.#mayStart(request.kind === "handler" && request.overlaps));
    if (this.#closing) return false;
    if (request.kind === "builtIn") {
      // SASL changes how the next frame is read, so this one finishes first.
      void this.#run(lease, request.run);
      await this.#until(() => this.#closing || this.#pipeline.size === 0);
      return true;
    }

    const { principal } = authentication;
    if (principal === undefined) throw new Error("A request was dispatched without a principal");
    const { version } = request.header;
    const clientId = request.header.clientId ?? "";
    this.#clientId = clientId;
    const { signal } = this.#aborter;
    const close = (reason: string) => this.close(reason);
    const call = { ...this.#peer, ctx, ports, principal, version, clientId, signal, close, connection: this };
    void this.#run(lease, (own) => request.run({ ...call, ...own }));
    return true;
  }

  /** Nothing starts while answers pile up, so a client that never reads stops being served. */
  #mayStart(overlaps: boolean): boolean {
    if (this.#socket.writableNeedDrain || this.#pipeline.size >= this.#settings.limits.requestsInFlightMax)
      return false;
    return this.#pipeline.mayStart(overlaps);
  }

  async #run(frameLease: Lease, run: (own: { lease: Lease; startNext(): void }) => Promise<Reply>): Promise<void> {
    const { startNext, finish } = this.#pipeline.enter();
    const lease = this.#settings.budget.lease();
    let frame: readonly Uint8Array[] = [];
    let isLast = true;
    try {
      const reply = await run({ lease, startNext });
      frame = reply.frame;
      isLast = reply.closeBecause !== undefined;
      if (isLast) this.close(reply.closeBecause);
    } catch (error) {
      this.#closeFor(error);
    }
    frameLease.release();
    // The answer replaces what the handler counted. If it is refused, that count stays: the answer exists already.
    const answerLease = this.#settings.budget.lease();
    if (tryAdd(answerLease, sizeOf(frame))) lease.release();
    finish(() => {
      this.#send(frame, () => {
        lease.release();
        answerLease.release();
      });
      this.#muted ||= isLast;
    });
  }

  #send(frame: readonly Uint8Array[], release: () => void): void {
    const socket = this.#socket;
    if (frame.length === 0 || this.#muted || !socket.writable) {
      release();
      return;
    }
    const { clock, limits } = this.#settings;
    const cancel = clock.after(limits.transferMsMax, () => {
      this.close(`it did not read an answer within ${limits.transferMsMax} ms`);
      socket.destroy();
    });
    // Node calls this when the kernel has the bytes, or when the socket is destroyed.
    const sent = () => {
      cancel();
      release();
      this.#unsentAnswers--;
      this.#wake();
    };
    this.#unsentAnswers++;
    socket.cork();
    for (const [index, chunk] of frame.entries()) socket.write(chunk, index === frame.length - 1 ? sent : undefined);
    socket.uncork();
  }

  /** Gives false if the time ran out. Only `serve` waits, so there is one waiter at a time. */
  async #until(holds: () => boolean, timeoutMs?: number): Promise<boolean> {
    let expired = false;
    const expire = () => {
      expired = true;
      this.#wake();
    };
    const cancel = timeoutMs === undefined ? undefined : this.#settings.clock.after(timeoutMs, expire);
    while (!holds() && !expired) {
      await new Promise<void>((resolve) => {
        this.#wake = resolve;
      });
    }
    cancel?.();
    return holds();
  }
}

function tryAdd(lease: Lease, bytes: number): boolean {
  try {
    lease.add(bytes);
    return true;
  } catch {
    return false;
  }
}
