import { LogError } from "../errors.ts";

/** Written into every item and manifest. A release reads every version up to its own. */
export const formatVersion = 1;

export function checkFormat(found: number, what: string): void {
  if (Number.isInteger(found) && found >= 1 && found <= formatVersion) return;
  throw new LogError("STORAGE_ERROR", `${what} is in format ${found}, and this release reads up to ${formatVersion}`);
}
