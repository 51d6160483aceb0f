/** What a server must undo, whether it stops or fails halfway through starting. */
export class Shutdown {
  readonly #steps: (() => unknown)[] = [];
  #running: Promise<void> | undefined;

  add(step: () => unknown): void {
    this.#steps.push(step);
  }

  /** Runs every step once, the latest first, even after one has failed. */
  run(): Promise<void> {
    this.#running ??= this.#steps.reduceRight<Promise<void>>((done, step) => done.finally(step), Promise.resolve());
    return this.#running;
  }
}
