import type { Io } from "../session.ts";

const drawEveryMs = 100;
const barWidth = 24;
const megabyte = 1e6;

/** On standard error, and only if that is a terminal. */
export class ProgressBar {
  readonly #stream: Io["stderr"] | undefined;
  readonly #totalBytes: number | undefined;
  /** Work that is over at once draws nothing. */
  #drawnAt = Date.now();

  constructor(stream: Io["stderr"] | undefined, totalBytes: number | undefined) {
    this.#stream = stream?.isTTY ? stream : undefined;
    this.#totalBytes = totalBytes;
  }

  /** Passes a source through, drawing how much of it has gone by and what `status` then says. */
  async *track(source: AsyncIterable<Buffer>, status: () => string): AsyncGenerator<Buffer, void> {
    let bytes = 0;
    for await (const block of source) {
      bytes += block.length;
      this.#draw(bytes, status);
      yield block;
    }
  }

  clear(): void {
    this.#stream?.write("\r\x1b[K");
  }

  #draw(bytes: number, status: () => string): void {
    if (!this.#stream || Date.now() - this.#drawnAt < drawEveryMs) return;
    this.#drawnAt = Date.now();
    const share = this.#totalBytes ? Math.min(1, bytes / this.#totalBytes) : undefined;
    const filled = "#".repeat(Math.floor((share ?? 0) * barWidth)).padEnd(barWidth, "-");
    const bar = share === undefined ? "" : `[${filled}] ${`${Math.floor(share * 100)}`.padStart(3)}%  `;
    const line = `${bar}${(bytes / megabyte).toFixed(1)} MB  ${status()}`;
    this.#stream.write(`\r${line.slice(0, (this.#stream.columns || 80) - 1)}\x1b[K`);
  }
}
