import { checkRecordCount } from "../../../engine/leader/payload.ts";
import type { RoutedRecord } from "../../../engine/leader/produce-topic.ts";
import { type Encoding, readRecord } from "../../../engine/records/json-record.ts";
import type { NamedRecords } from "../../../engine/service/produce.ts";
import { LogError, quote } from "../../../shared/errors.ts";
import { limits } from "../../../shared/limits.ts";
import { invalidJson } from "../../../shared/text/json-errors.ts";
import { JsonFault, JsonScanner } from "../../../shared/text/json-scanner.ts";
import { asUtf8 } from "../http/body.ts";

const form = '{"topics": [{"topic": "NAME", "records": [...]}]}';

const invalid = (fault: string) => new LogError("INVALID_REQUEST", `${fault}; the body must be ${form}`);

/** The body of a produce to several topics. The limit on records holds for all of them together. */
export function readTopics(body: Buffer, encoding: Encoding): NamedRecords[] {
  const text = asUtf8(body);
  const scanner = new JsonScanner(text);
  const parts: NamedRecords[] = [];
  let count = 0;

  function expectKind(kind: "object" | "array" | "string", what: string): void {
    if (scanner.nextKind() === kind) return;
    // Bad JSON is the better explanation, so it gets the first chance to be thrown.
    scanner.skipValue();
    throw invalid(`${what} is not a JSON ${kind}`);
  }

  /** An object that has each of `fields` once, and no other. */
  function readFields(what: string, fields: Readonly<Record<string, () => void>>): void {
    const missing = new Map(Object.entries(fields));
    expectKind("object", what);
    scanner.readObject((name) => {
      const read = missing.get(name);
      if (!read) throw invalid(`${what} has the unknown or repeated field ${quote(name)}`);
      missing.delete(name);
      read();
    });
    if (missing.size > 0) throw invalid(`${what} lacks ${[...missing.keys()].join(" and ")}`);
  }

  function readList(what: string, readItem: () => number): void {
    let length = 0;
    expectKind("array", what);
    scanner.readArray(() => {
      length = readItem();
    });
    if (length === 0) throw invalid(`${what} is empty`);
  }

  function readPart(): number {
    if (parts.length === limits.topicsPerRequestMax) {
      throw new LogError("INVALID_REQUEST", `A request may name at most ${limits.topicsPerRequestMax} topics`);
    }
    const what = `topics[${parts.length}]`;
    const records: RoutedRecord[] = [];
    let topic = "";
    readFields(what, {
      topic() {
        expectKind("string", `${what}.topic`);
        topic = scanner.readString();
      },
      records: () =>
        readList(`${what}.records`, () => {
          checkRecordCount(++count);
          return records.push(readRecord(scanner, text, encoding, () => `${what}.records[${records.length}]`));
        }),
    });
    return parts.push({ topic, records });
  }

  try {
    readFields("The body", { topics: () => readList("topics", readPart) });
    scanner.expectEnd();
  } catch (error) {
    throw error instanceof JsonFault ? invalidJson(text, error) : error;
  }
  return parts;
}
