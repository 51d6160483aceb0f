import { type AddressedRecord, type Encoding, readAddressedRecords } from "../../../engine/records/json-record.ts";
import { LogError, quote } from "../../../shared/errors.ts";
import { invalidJson } from "../../../shared/text/json-errors.ts";
import { JsonFault, JsonScanner } from "../../../shared/text/json-scanner.ts";
import { asUtf8 } from "../http/body.ts";

const form = '{"records": [{"topic": "NAME", "value": ...}], "group": {"name": "NAME", "offsets": [...]}}';

const invalid = (fault: string) => new LogError("INVALID_REQUEST", `${fault}; the body must be like ${form}`);

/** The records of a transaction's body, and the source text of its `group`. */
export function readTransaction(body: Buffer, encoding: Encoding): { records: AddressedRecord[]; group?: Buffer } {
  const text = asUtf8(body);
  const scanner = new JsonScanner(text);
  const unread = new Set(["records", "group"]);
  const read: ReturnType<typeof readTransaction> = { records: [] };

  function expectKind(kind: "object" | "array", what: string): void {
    if (scanner.nextKind() === kind) return;
    // Bad JSON is the better explanation, so it gets the first chance to be thrown.
    scanner.skipValue();
    throw invalid(`${what} is not a JSON ${kind}`);
  }

  function readField(name: string): void {
    if (!unread.delete(name)) throw invalid(`The body has the unknown or repeated field ${quote(name)}`);
    if (scanner.nextKind() === "null") scanner.skipValue();
    else if (name === "group") read.group = Buffer.from(scanner.readSource());
    else {
      expectKind("array", "records");
      read.records = readAddressedRecords(scanner, text, encoding);
    }
  }

  try {
    expectKind("object", "The body");
    scanner.readObject(readField);
    scanner.expectEnd();
  } catch (error) {
    throw error instanceof JsonFault ? invalidJson(text, error) : error;
  }
  return read;
}
