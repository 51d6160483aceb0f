import type { Call } from "../../test/simulator/kernel/call.ts";
import type { RandomSource } from "../../test/simulator/kernel/random-source.ts";

export type Storage = "s3" | "express";

/** In milliseconds, within a Region. docs/performance.md says how far each can be trusted. */
const curves = {
  tableRead: { p50: 4, p99: 15 },
  tableWrite: { p50: 6, p99: 25 },
  s3Put: { p50: 60, p99: 150 },
  s3Get: { p50: 27, p99: 113 },
  expressPut: { p50: 8, p99: 30 },
  expressGet: { p50: 5, p99: 10 },
  invoke: { p50: 12, p99: 60 },
  front: { p50: 5, p99: 10 },
  coldStart: { p50: 300, p99: 800 },
  laterInvoke: { p50: 50, p99: 1_000 },
  stream: { p50: 250, p99: 1_000 },
  queueSend: { p50: 20, p99: 80 },
} as const;

const msPerMebibyte: Readonly<Record<Storage, number>> = { s3: 20, express: 10 };
const stall = { chance: 1 / 5_000, msMin: 1_000, msMax: 3_000 };
const deviationsToP99 = 2.326;

/** Lognormal latencies, with a rare stall on top. */
export class LatencyModel {
  readonly #random: RandomSource;
  readonly #storage: Storage;

  constructor(random: RandomSource, storage: Storage) {
    this.#random = random;
    this.#storage = storage;
  }

  draw(name: keyof typeof curves): number {
    const random = this.#random;
    const { p50, p99 } = curves[name];
    const normal = Math.sqrt(-2 * Math.log1p(-random.fraction())) * Math.sin(2 * Math.PI * random.fraction());
    const stalledMs = random.chance(stall.chance) ? random.between(stall.msMin, stall.msMax) : 0;
    return p50 * (p99 / p50) ** (normal / deviationsToP99) + stalledMs;
  }

  /** `bytes` is what the call carries to or from an object store. */
  of(call: Call, bytes: number): number {
    switch (call.service) {
      case "table":
        return this.draw(call.writes ? "tableWrite" : "tableRead");
      case "objects":
        return this.#transfer(call.writes ? "Put" : "Get", bytes);
      case "queue":
        return this.draw("queueSend");
      default:
        return this.draw("invoke");
    }
  }

  /** The least that any such log must do: three PUTs side by side, then one conditional write. */
  floor(bytes: number): number {
    return Math.max(...[1, 2, 3].map(() => this.#transfer("Put", bytes))) + this.draw("tableWrite");
  }

  #transfer(verb: "Put" | "Get", bytes: number): number {
    return this.draw(`${this.#storage}${verb}`) + (bytes / 2 ** 20) * msPerMebibyte[this.#storage];
  }
}
