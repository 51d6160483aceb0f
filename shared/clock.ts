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
