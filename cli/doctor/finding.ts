/** What one check found. A `warning` does not fail the command. */
export type Finding = Readonly<{
  check: string;
  status: "ok" | "warning" | "failed" | "skipped";
  ms?: number;
  detail?: string;
  /** The likely cause, and what to do. */
  advice?: string;
}>;

/** The log answered, but with the wrong thing. */
export class WrongAnswer extends Error {}
