/** Something for the user to put right. It is printed without a stack trace. */
export class UserError extends Error {
  override readonly name = "UserError";
  readonly exitCode: number;
  /** A second line. */
  readonly note: string | undefined;

  constructor(message: string, exitCode = 1, note?: string) {
    super(message);
    this.exitCode = exitCode;
    this.note = note;
  }
}

export const usageExitCode = 2;
export const interruptedExitCode = 130;

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

/** The `code` of an error from the operating system, such as ENOENT. */
export const systemCodeOf = (error: unknown): string | undefined =>
  error instanceof Error && "syscall" in error && "code" in error ? String(error.code) : undefined;

/** "no such file or directory", without the code and call that Node puts around it. */
export const reasonOf = (error: unknown): string => messageOf(error).replace(/^E[A-Z]+: ([^,]+),.*$/s, "$1");
