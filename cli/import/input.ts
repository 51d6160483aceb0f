import { createReadStream } from "node:fs";
import { access, constants, realpath, stat } from "node:fs/promises";
import type { Readable } from "node:stream";
import type { Io } from "../session.ts";
import { reasonOf, UserError } from "../user-error.ts";

export type Input = Readonly<{
  name: string;
  /** Set for a regular file, which can be read twice and be known again by a later run. */
  file?: Readonly<{ path: string; bytes: number }>;
  open(): Readable;
}>;

export async function findInput(io: Io, name: string | undefined): Promise<Input> {
  if (name === undefined || name === "-" || name === "/dev/stdin")
    return { name: "standard input", open: () => io.stdin };
  try {
    const stats = await stat(name);
    await access(name, constants.R_OK);
    if (stats.isDirectory()) throw new Error("it is a folder");
    const file = stats.isFile() ? { path: await realpath(name), bytes: stats.size } : undefined;
    return { name, file, open: () => createReadStream(name) };
  } catch (error) {
    throw new UserError(`Cannot read ${name}: ${reasonOf(error)}.`);
  }
}
