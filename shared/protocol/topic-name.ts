import { LogError } from "../errors.ts";
import { quote } from "../quote.ts";

export const topicNameLengthMax = 249;

/** Kafka's rules. They also keep a name safe in a URL, an object key and a file name. */
export function checkTopicName(name: string): void {
  const fault = faultIn(name);
  if (fault) throw new LogError("INVALID_TOPIC", `The topic name ${quote(name)} ${fault}`);
}

function faultIn(name: string): string | undefined {
  if (name === "") return "is empty";
  if (name === "." || name === "..") return "is reserved";
  if (name.length > topicNameLengthMax) return `has ${name.length} characters, and the limit is ${topicNameLengthMax}`;
  const [stray] = /[^A-Za-z0-9._-]/u.exec(name) ?? [];
  return stray && `contains ${quote(stray)}; use ASCII letters, digits, ".", "_" and "-"`;
}
