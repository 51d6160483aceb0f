import { checkRecordCount } from "../../../engine/leader/payload.ts";
import type { RoutedRecord } from "../../../engine/leader/produce-topic.ts";
import { type Encoding, readRecord } from "../../../engine/records/json-record.ts";
import { LogError, quote } from "../../../shared/errors.ts";
import { invalidJson, lineAt } from "../../../shared/text/json-errors.ts";
import { JsonFault, JsonScanner } from "../../../shared/text/json-scanner.ts";
import { asUtf8 } from "../http/body.ts";

export const ndjsonType = "application/x-ndjson";

/** The records of a produce body: `{"records": [...]}`, a bare list, one record, or one record a line. */
export function readRecords(body: Buffer, mediaType: string, encoding: Encoding): RoutedRecord[] {
  const text = asUtf8(body);
  const scanner = new JsonScanner(text);
  const records: RoutedRecord[] = [];
  function readOne(): void {
    checkRecordCount(records.length + 1);
    records.push(readRecord(scanner, text, encoding, () => `records[${records.length}]`));
  }
  try {
    if (mediaType === ndjsonType) readLines(scanner, text, readOne);
    else readDocument(scanner, text, readOne);
  } catch (error) {
    throw error instanceof JsonFault ? invalidJson(text, error) : error;
  }
  checkRecordCount(records.length);
  return records;
}

function readLines(scanner: JsonScanner, text: Buffer, readOne: () => void): void {
  while (!scanner.atEnd()) {
    readOne();
    const after = scanner.position;
    if (scanner.atEnd() || /[\r\n]/.test(text.toString("latin1", after, scanner.position))) continue;
    if (scanner.nextKind() !== "object") scanner.expectEnd();
    throw invalid(`The body has a second record on line ${lineAt(text, after)}; send one a line${curlHint(text)}`);
  }
}

function readDocument(scanner: JsonScanner, text: Buffer, readOne: () => void): void {
  const kind = scanner.nextKind();
  if (scanner.atEnd()) throw invalid("The body is empty; send at least one record");
  if (kind === "array") scanner.readArray(readOne);
  else if (kind === "object" && scanner.firstName() === "records") readEnvelope(scanner, readOne);
  else if (kind === "object") readOne();
  else {
    scanner.skipValue();
    throw invalid('The body must be {"records": [...]}, a list of records, or one record such as {"value": 1}');
  }
  if (scanner.nextKind() === "object") {
    const line = lineAt(text, scanner.position);
    throw invalid(
      `The body has a second JSON value on line ${line}; send one record a line as ${ndjsonType}${curlHint(text)}`,
    );
  }
  scanner.expectEnd();
}

function readEnvelope(scanner: JsonScanner, readOne: () => void): void {
  let members = 0;
  scanner.readObject((name) => {
    if (name !== "records") throw invalid(`The body has the unknown field ${quote(name)}`);
    if (++members > 1) throw invalid("The body has the field records twice");
    if (scanner.nextKind() !== "array" && !scanner.atEnd()) throw invalid("The field records must be a list");
    scanner.readArray(readOne);
  });
}

const invalid = (detail: string) => new LogError("INVALID_REQUEST", detail);

const curlHint = (text: Buffer) =>
  text.includes("\n") ? "" : ". curl -d drops a file's line ends, and --data-binary keeps them";
