import { limits } from "../../shared/limits.ts";
import { UserError } from "../user-error.ts";

/** What one record is made from: a line, a JSON value, a row as JSON, or a whole file. It begins on `line`. */
export type Item = Readonly<{ line: number; content: string | Buffer }>;

/** Gives as many items at a time as have come. At one that cannot be read it throws, after those before. */
export type Reader = (source: AsyncIterable<Buffer>) => AsyncGenerator<Item[], void>;

/** Says a thing once, however often it is told. `kind` names the thing. */
export type Warn = (kind: string, message: string) => void;

/** Room for the largest record with every byte escaped. It bounds what an item that never ends can take up. */
export const itemBytesMax = 6 * limits.recordBytesMax + 1024;

export const atLine = (line: number, fault: string): UserError => new UserError(`line ${line}: ${fault}`);

/** Yields what `fill` adds, and only then throws what it threw. */
export function* filled<T>(fill: (items: T[]) => void): Generator<T[], void> {
  const items: T[] = [];
  try {
    fill(items);
  } catch (error) {
    yield items;
    throw error;
  }
  yield items;
}
