import type { Context } from "../../shared/ports/context.ts";
import { backOff } from "../../shared/retry.ts";
import { sleep } from "../../shared/waiting.ts";
import { logFailure } from "../telemetry.ts";

export type JobPorts = Pick<Context, "clock" | "random" | "telemetry">;

export type JobOptions<Input> = Readonly<{
  /** Names the work in the log. */
  what: string;
  run: (input: Input) => Promise<void>;
  runningMax: number;
  attemptsMax: number;
  /** The least time between two runs of one job, in which more requests gather. */
  restMs: number;
}>;

type Job<Input> = { name: string; input: Input; wanted: boolean; failures: number };

/** Runs each named job one at a time, and once more, with the latest input, however often it was asked for meanwhile. */
export class Jobs<Input> {
  readonly #ports: JobPorts;
  readonly #options: JobOptions<Input>;
  readonly #known = new Map<string, Job<Input>>();
  readonly #ready = new Set<Job<Input>>();
  #running = 0;
  #stopped = false;

  constructor(ports: JobPorts, options: JobOptions<Input>) {
    this.#ports = ports;
    this.#options = options;
  }

  request(name: string, input: Input): void {
    const known = this.#known.get(name);
    if (known) {
      known.input = input;
      known.wanted = true;
      return;
    }
    const job = { name, input, wanted: true, failures: 0 };
    this.#known.set(name, job);
    this.#ready.add(job);
    // Not at once, so that whoever asked can answer its own caller first.
    setImmediate(() => this.#startReady());
  }

  /** Starts no more. Those under way are cut off as a crash would cut them, which the protocol allows for. */
  stop(): void {
    this.#stopped = true;
  }

  #startReady(): void {
    for (const job of this.#ready) {
      if (this.#stopped || this.#running >= this.#options.runningMax) return;
      this.#ready.delete(job);
      void this.#run(job);
    }
  }

  async #run(job: Job<Input>): Promise<void> {
    const { what, run, attemptsMax, restMs } = this.#options;
    this.#running++;
    job.wanted = false;
    try {
      await run(job.input);
      job.failures = 0;
    } catch (error) {
      if (++job.failures === 1 && !this.#stopped) logFailure(this.#ports.telemetry, what, error, { job: job.name });
      if (job.failures < attemptsMax) job.wanted = true;
    }
    this.#running--;
    // Work that never waits for the disk would otherwise keep requests from being read.
    setImmediate(() => this.#startReady());
    if (job.failures > 0) await backOff(this.#ports, job.failures);
    else if (restMs > 0) await sleep(this.#ports.clock, restMs);
    if (!job.wanted) return void this.#known.delete(job.name);
    this.#ready.add(job);
    setImmediate(() => this.#startReady());
  }
}
