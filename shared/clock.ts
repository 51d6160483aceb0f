export interface Clock {
  /** Epoch milliseconds, whole. Two functions' clocks need not agree. */
  now(): number;
  /** Calls `fire` after `delayMs`, unless the returned function is called first. */
  after(delayMs: number, fire: () => void): () => void;
}

export interface Random {
  /** In `[0, 1)`. */
  fraction(): number;
  /** Unguessable digits and lower-case letters, worth at least five bits each. */
  text(length: number): string;
}

export const systemClock: Clock = {
  now: () => Date.now(),
  after(delayMs, fire) {
    const timer = setTimeout(fire, delayMs);
    return () => clearTimeout(timer);
  },
};

/** Thirty-two of them, so that five bits pick one without bias. */
const symbols = "0123456789abcdefghijklmnopqrstuv";

export const systemRandom: Random = {
  fraction: () => Math.random(),
  text: (length) => Array.from(crypto.getRandomValues(new Uint8Array(length)), (byte) => symbols[byte & 31]).join(""),
};
