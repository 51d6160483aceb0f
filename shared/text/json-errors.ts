import { LogError } from "../errors.ts";
import type { JsonFault } from "./json-scanner.ts";

export function lineAt(body: Buffer, position: number): number {
  let line = 1;
  for (let at = 0; at < position; at++) if (body[at] === 0x0a) line++;
  return line;
}

export function invalidJson(body: Buffer, { message, position }: JsonFault, subject = "The body"): LogError {
  return new LogError(
    "INVALID_REQUEST",
    `${subject} is not valid JSON: ${message}, on line ${lineAt(body, position)} (byte ${position})`,
  );
}
