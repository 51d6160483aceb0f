import { hasCode } from "cairnlog";

/** @typedef {{ type: "deposited" | "withdrawn", cents: number }} AccountEvent */

export class InsufficientFunds extends Error {}

/** An account whose only state is its events, which have a partition to themselves. */
export class Account {
  balanceCents = 0;
  /** How often another writer got in first. */
  conflicts = 0;
  /** The offset after the last event that the balance reflects. */
  #version = 0;
  #log;
  #topic;

  /**
   * @param {import("cairnlog").CairnlogClient} log
   * @param {string} topic
   */
  constructor(log, topic) {
    this.#log = log;
    this.#topic = topic;
  }

  /** Applies the events that this copy has not seen. */
  async catchUp() {
    for await (const record of this.#log.consume({ topic: this.#topic, from: this.#version, stopAtEnd: true })) {
      this.#apply(record.json(), record.offset);
    }
  }

  /** @param {number} cents */
  deposit(cents) {
    return this.#change(() => ({ type: "deposited", cents }));
  }

  /** @param {number} cents */
  async withdraw(cents) {
    await this.catchUp();
    return this.#change(() => {
      if (cents > this.balanceCents) throw new InsufficientFunds(`Only ${this.balanceCents} cents are left.`);
      return { type: "withdrawn", cents };
    });
  }

  /**
   * An event is stored only if nothing has happened since the state that it was decided on.
   * @param {() => AccountEvent} decide
   */
  async #change(decide) {
    for (;;) {
      const event = decide();
      try {
        await this.#log.append(this.#topic, 0, [{ value: event }], { expectedOffset: this.#version });
        return this.#apply(event, this.#version);
      } catch (error) {
        // After a `maybe` the event could be in the log already, and deciding again could double it.
        if (!hasCode(error, "OFFSET_MISMATCH") || error.written !== "no") throw error;
        this.conflicts++;
        await this.catchUp();
      }
    }
  }

  /**
   * @param {AccountEvent} event
   * @param {number} offset
   */
  #apply({ type, cents }, offset) {
    this.balanceCents += type === "deposited" ? cents : -cents;
    this.#version = offset + 1;
  }
}
