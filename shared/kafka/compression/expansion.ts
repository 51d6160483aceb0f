import type { Codec } from "../record.ts";
import { expandsTooFar, undecodable } from "./compressor.ts";

/** Up to here a loop copies faster than a call into the runtime. */
const shortRunBytesMax = 32;
/** A first guess at the output, which doubles from there. */
const usualRatio = 4;

/** Snappy and LZ4 both expand by copying from the input or from earlier output. This checks every such step. */
export class Expansion {
  /** How far the input has been read. */
  at = 0;
  /** How much has been written. */
  length = 0;
  private readonly codec: Codec;
  private readonly input: Uint8Array;
  private readonly bytesMax: number;
  private output: Uint8Array;
  private inputEnd: number;
  private reachableFrom = 0;

  constructor(codec: Codec, input: Uint8Array, bytesMax: number) {
    this.codec = codec;
    this.input = input;
    this.bytesMax = bytesMax;
    this.output = new Uint8Array(Math.min(input.length * usualRatio, bytesMax));
    this.inputEnd = input.length;
  }

  /** The bytes still to read, in the block if one is open. */
  get left(): number {
    return this.inputEnd - this.at;
  }

  /** Lets `expand` see only the next `size` bytes, and repeat nothing written before `reachableFrom`. */
  block(size: number, reachableFrom: number, expand: (expansion: Expansion) => void): void {
    this.need(size);
    this.inputEnd = this.at + size;
    this.reachableFrom = reachableFrom;
    expand(this);
    this.inputEnd = this.input.length;
  }

  byte(): number {
    this.need(1);
    return this.input[this.at++] ?? 0;
  }

  /** Unsigned and little-endian. */
  integer(size: number): number {
    let value = 0;
    for (let index = 0, scale = 1; index < size; index++, scale *= 256) value += this.byte() * scale;
    return value;
  }

  literal(size: number): void {
    this.need(size);
    const { input, at, length } = this;
    const output = this.room(size);
    if (size > shortRunBytesMax) output.set(input.subarray(at, at + size), length);
    else for (let index = 0; index < size; index++) output[length + index] = input[at + index] ?? 0;
    this.at += size;
    this.length += size;
  }

  /** The source may run into what this very copy writes, which repeats a pattern. */
  repeat(distance: number, size: number): void {
    const from = this.length - distance;
    if (distance === 0 || from < this.reachableFrom) throw undecodable(this.codec, "a copy starts outside the data");
    const { length } = this;
    const output = this.room(size);
    if (size > shortRunBytesMax && size <= distance) output.copyWithin(length, from, from + size);
    else for (let index = 0; index < size; index++) output[length + index] = output[from + index] ?? 0;
    this.length += size;
  }

  written(): Uint8Array {
    return this.output.subarray(0, this.length);
  }

  private need(size: number): void {
    if (size < 0 || size > this.left) throw undecodable(this.codec, "it is cut short");
  }

  private room(size: number): Uint8Array {
    const needed = this.length + size;
    if (needed <= this.output.length) return this.output;
    if (needed > this.bytesMax) throw expandsTooFar();
    const larger = new Uint8Array(Math.min(2 * needed, this.bytesMax));
    larger.set(this.written());
    this.output = larger;
    return larger;
  }
}
