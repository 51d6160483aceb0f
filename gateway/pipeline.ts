/** What a request ends in: a frame, which is empty for no answer, and perhaps the end of the connection. */
export type Reply = Readonly<{ frame: readonly Uint8Array[]; closeBecause?: string }>;

type Slot = { allowsNext: boolean; deliver?: () => void };

/** The requests that one connection has in hand. They may finish in any order, and are answered in theirs. */
export class Pipeline {
  readonly #slots: Slot[] = [];
  readonly #onChange: () => void;

  constructor(onChange: () => void) {
    this.#onChange = onChange;
  }

  get size(): number {
    return this.#slots.length;
  }

  mayStart(overlaps: boolean): boolean {
    return overlaps ? this.#slots.every((slot) => slot.allowsNext) : this.#slots.length === 0;
  }

  /** Takes the next place in the order. `deliver` is called once every earlier request's has been. */
  enter(): { startNext(): void; finish(deliver: () => void): void } {
    const slot: Slot = { allowsNext: false };
    this.#slots.push(slot);
    const startNext = () => {
      slot.allowsNext = true;
      this.#onChange();
    };
    const finish = (deliver: () => void) => {
      slot.deliver = deliver;
      while (this.#slots[0]?.deliver) this.#slots.shift()?.deliver?.();
      startNext();
    };
    return { startNext, finish };
  }
}
