import type { Socket } from "node:net";

/** Reads only when asked. In between the socket fills its small buffer and pauses, so TCP pushes back on the client. */
export class SocketReader {
  readonly #socket: Socket;
  #chunk: Buffer = Buffer.alloc(0);
  #stopped = false;
  #wake = () => {};

  constructor(socket: Socket) {
    this.#socket = socket;
    for (const event of ["readable", "end", "close"]) socket.on(event, () => this.#wake());
  }

  /** The next `length` bytes, in memory of their own. There are fewer if the input ends or is stopped first. */
  async read(length: number): Promise<Buffer> {
    const bytes = Buffer.allocUnsafe(length);
    let filled = 0;
    while (filled < length && !this.#stopped) {
      const chunk: Buffer | null = this.#chunk.length > 0 ? this.#chunk : this.#socket.read();
      if (chunk) {
        const copied = chunk.copy(bytes, filled);
        filled += copied;
        this.#chunk = chunk.subarray(copied);
      } else if (this.#socket.readableEnded || this.#socket.destroyed) {
        break;
      } else {
        await new Promise<void>((resolve) => {
          this.#wake = resolve;
        });
      }
    }
    return bytes.subarray(0, filled);
  }

  /** Ends the read in progress, and all later ones. */
  stop(): void {
    this.#stopped = true;
    this.#wake();
  }

  /** Throws away all further input. Closing a socket with unread input resets it, which can lose the last answers. */
  discard(): void {
    this.#wake = () => {
      while (this.#socket.read() !== null);
    };
    this.#wake();
  }
}
