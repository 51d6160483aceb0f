import { shortHash } from "../../shared/hash.ts";

/** Keys up to this long are remembered as they are, and longer ones by 132 bits of a hash. */
const plainKeyBytesMax = 21;
/** A name's length plus one, so that 0 marks an empty slot, and then the name. */
const slotBytes = 1 + plainKeyBytesMax + 1;
const slotsPerKey = 1.5;
const fnvPrime = 0x01000193;

/**
 * Each key's latest offset, in a hash table of fixed size outside the JavaScript heap. A `Map` of a million strings
 * stops the process for hundreds of milliseconds whenever it grows or is garbage collected.
 */
export class OffsetMap {
  readonly #keysMax: number;
  readonly #seed: number;
  readonly #names: Uint8Array;
  readonly #offsets: Float64Array;
  #size = 0;

  /** A random `seed` keeps a producer from choosing keys that all hash to one slot. */
  constructor(keysMax: number, seed: number) {
    this.#keysMax = keysMax;
    this.#seed = seed;
    this.#offsets = new Float64Array(Math.ceil(keysMax * slotsPerKey) + 1);
    this.#names = new Uint8Array(this.#offsets.length * slotBytes);
  }

  get size(): number {
    return this.#size;
  }

  get(key: Uint8Array): number | undefined {
    const slot = this.#slotOf(nameOf(key));
    return this.#names[slot * slotBytes] === 0 ? undefined : this.#offsets[slot];
  }

  set(key: Uint8Array, offset: number): void {
    const name = nameOf(key);
    const slot = this.#slotOf(name);
    if (this.#names[slot * slotBytes] === 0) {
      if (this.#size === this.#keysMax) throw new RangeError(`The offset map is full at ${this.#keysMax} keys`);
      this.#size++;
      this.#names[slot * slotBytes] = name.length + 1;
      this.#names.set(name, slot * slotBytes + 1);
    }
    this.#offsets[slot] = offset;
  }

  /** The slot that holds `name`, or else the empty one where it belongs. There is always an empty one. */
  #slotOf(name: Uint8Array): number {
    const slots = this.#offsets.length;
    let hash = this.#seed;
    for (const byte of name) hash = Math.imul(hash ^ (hash >>> 15) ^ byte, fnvPrime);
    let slot = (hash >>> 0) % slots;
    while (this.#holdsAnother(slot * slotBytes, name)) slot = (slot + 1) % slots;
    return slot;
  }

  #holdsAnother(start: number, name: Uint8Array): boolean {
    if (this.#names[start] !== name.length + 1) return this.#names[start] !== 0;
    for (let at = name.length; at > 0; at--) if (this.#names[start + at] !== name[at - 1]) return true;
    return false;
  }
}

const nameOf = (key: Uint8Array): Uint8Array =>
  key.length > plainKeyBytesMax ? Buffer.from(shortHash(plainKeyBytesMax + 1, key), "latin1") : key;
