import type { Random } from "../../../shared/clock.ts";

const alphabet = "0123456789abcdefghijklmnopqrstuv";

/** Seeded randomness: a counter passed through MurmurHash3's finaliser. */
export class RandomSource implements Random {
  #counter: number;
  readonly #salt: number;

  constructor(seed: number) {
    this.#counter = scramble(seed);
    this.#salt = scramble(~seed);
  }

  fraction(): number {
    this.#counter = (this.#counter + 0x9e3779b9) | 0;
    return (scramble(this.#counter ^ this.#salt) >>> 0) / 2 ** 32;
  }

  text(length: number): string {
    let text = "";
    while (text.length < length) text += alphabet[this.below(alphabet.length)];
    return text;
  }

  below(count: number): number {
    return Math.floor(this.fraction() * count);
  }

  /** Both bounds are included. */
  between(least: number, most: number): number {
    return least + this.below(most - least + 1);
  }

  /** Every order of magnitude between the bounds is equally likely. */
  spread(least: number, most: number): number {
    return Math.round(least * (most / least) ** this.fraction());
  }

  chance(probability: number): boolean {
    return this.fraction() < probability;
  }

  pick<T>(choices: readonly T[]): T {
    return choices[this.below(choices.length)] as T;
  }

  weighted<Name extends string>(weights: Readonly<Record<Name, number>>): Name {
    const names = Object.keys(weights) as Name[];
    let rest = this.fraction() * names.reduce((total, name) => total + weights[name], 0);
    for (const name of names) {
      rest -= weights[name];
      if (rest < 0) return name;
    }
    return names[0] as Name;
  }

  shuffled<T>(items: readonly T[]): T[] {
    const rest = [...items];
    return items.map(() => rest.splice(this.below(rest.length), 1)[0] as T);
  }
}

function scramble(value: number): number {
  let bits = Math.imul(value ^ (value >>> 16), 0x85ebca6b);
  bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
  return bits ^ (bits >>> 16);
}
