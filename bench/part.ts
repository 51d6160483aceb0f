/** One benchmark. `run` prints its figures, a missed target included, and rejects only if the run itself went wrong. */
export type Part = Readonly<{ name: string; about: string; run(): Promise<void> }>;
