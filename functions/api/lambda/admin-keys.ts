import { isSameKey } from "../../../engine/service/keyring.ts";
import type { Clock } from "../../../shared/clock.ts";
import { StoreError } from "../../../shared/store-error.ts";

export type SecretStage = "AWSCURRENT" | "AWSPREVIOUS";
export type ReadSecret = (stage: SecretStage) => Promise<Readonly<{ key: string; createdAt: number }> | undefined>;

/** How long the key before a rotation goes on working. */
export const previousKeyMs = 24 * 60 * 60_000;
/** How long a withdrawn key may go on working. */
export const knownKeyCacheMs = 60_000;
/** How long a new key may be refused. It keeps a flood of wrong keys away from Secrets Manager. */
export const unknownKeyCacheMs = 2_000;
/** How long the keys last read are trusted while Secrets Manager cannot be reached. */
export const outageMsMax = 15 * 60_000;

/** The current admin key and, for a while after a rotation, the one before. */
export class AdminKeys {
  readonly #read: ReadSecret;
  readonly #clock: Clock;
  #keys: readonly string[] = [];
  #readAt = Number.NEGATIVE_INFINITY;
  #triedAt = Number.NEGATIVE_INFINITY;
  #failure: StoreError | undefined;
  /** A gateway's many connections share one read. */
  #refreshing: Promise<void> | undefined;

  constructor(read: ReadSecret, clock: Clock) {
    this.#read = read;
    this.#clock = clock;
  }

  async accepts(presented: string): Promise<boolean> {
    const now = this.#clock.now();
    const isKnown = () => this.#keys.some((key) => isSameKey(presented, key));
    const cacheMs = isKnown() && !this.#failure ? knownKeyCacheMs : unknownKeyCacheMs;
    if (now - this.#triedAt >= cacheMs) {
      this.#refreshing ??= this.#refresh(now).finally(() => {
        this.#refreshing = undefined;
      });
      await this.#refreshing;
    }
    if (this.#failure && (!isKnown() || now - this.#readAt >= outageMsMax)) throw this.#failure;
    return isKnown();
  }

  async #refresh(now: number): Promise<void> {
    try {
      const current = await this.#read("AWSCURRENT");
      const previous = current && now < current.createdAt + previousKeyMs ? await this.#read("AWSPREVIOUS") : undefined;
      // A key stored from a file ends in a newline, which no header can carry.
      this.#keys = [current, previous].flatMap((version) => (version ? [version.key.trim()] : []));
      this.#readAt = now;
      this.#failure = undefined;
    } catch (error) {
      if (!(error instanceof StoreError)) throw error;
      this.#failure = error;
    }
    this.#triedAt = now;
  }
}
