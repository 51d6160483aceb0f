/** Why the server will not start, in one line that tells its user what to change. */
export class StartupError extends Error {
  override readonly name = "StartupError";
}
