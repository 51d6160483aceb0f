import type { SeedResult } from "./simulate.ts";

/** A seed's result, fit to pass between processes. */
export type Report = Readonly<{
  seed: number;
  operations: number;
  calls: number;
  cpuMs: number;
  events: readonly (readonly [string, number])[];
  failure?: string;
}>;

const describe = (error: unknown): string =>
  error instanceof Error && error.cause ? `${error}: ${describe(error.cause)}` : String(error);

export function reportOf({ events, failure, ...rest }: SeedResult, cpuMs: number): Report {
  return { ...rest, cpuMs, events: [...events], failure: failure === undefined ? undefined : describe(failure) };
}

const count = (value: number): string => Math.round(value).toLocaleString("en-US");

export class Tally {
  seeds = 0;
  failures = 0;
  readonly #startedAt = performance.now();
  readonly #events = new Map<string, { seeds: number; times: number }>();
  #operations = 0;
  #calls = 0;
  #cpuMs = 0;

  add(report: Report): void {
    this.seeds++;
    if (report.failure !== undefined) this.failures++;
    this.#operations += report.operations;
    this.#calls += report.calls;
    this.#cpuMs += report.cpuMs;
    for (const [name, times] of report.events) {
      const total = this.#events.get(name) ?? { seeds: 0, times: 0 };
      this.#events.set(name, { seeds: total.seeds + 1, times: total.times + times });
    }
  }

  progress(): string {
    const seconds = (performance.now() - this.#startedAt) / 1_000;
    const rate = `${(this.seeds / seconds).toFixed(1)} a second, ${count(this.#cpuMs / (this.seeds || 1))} ms of CPU each`;
    return `${count(this.seeds)} seeds in ${count(seconds)} s (${rate}), ${this.failures} failed`;
  }

  summary(): string {
    const row = (name: string, share: string, times: string) =>
      name.padEnd(34) + share.padStart(8) + times.padStart(14);
    const rows = [...this.#events]
      .sort(([, a], [, b]) => b.seeds - a.seeds)
      .map(([name, { seeds, times }]) => row(name, `${((100 * seeds) / this.seeds).toFixed(1)}%`, count(times)));
    const work = `${count(this.#operations)} client operations, ${count(this.#calls)} calls`;
    return ["", row("event", "seeds", "times"), ...rows, "", work, this.progress()].join("\n");
  }
}
