import { randomBytes } from "node:crypto";
import type { Clock, Random } from "./clock.ts";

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
  text: (length) => Array.from(randomBytes(length), (byte) => symbols[byte & 31]).join(""),
};
