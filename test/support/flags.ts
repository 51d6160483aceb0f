/** What `read` makes of the command line. If it throws, the process ends with that message and the usage. */
export function flagsOrExit<Flags>(read: () => Flags, usage: string): Flags {
  try {
    return read();
  } catch (error) {
    console.error(`${(error as Error).message}\n\n${usage}`);
    process.exit(2);
  }
}
