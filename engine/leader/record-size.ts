import type { NewRecord } from "../../shared/kafka/record.ts";

/** More than a record's field names, numbers, topic name and punctuation can take. */
const recordFrameBytes = 512;
const headerFrameBytes = 32;

const base64Length = (bytes: Uint8Array | null) => (bytes ? Math.ceil(bytes.length / 3) * 4 : 0);

/** The most that a record takes as text: in base64, in a JSON object that is itself quoted as a JSON string. */
export function textBytesOf({ key, value, headers }: Omit<NewRecord, "timestamp">): number {
  let bytes = recordFrameBytes + base64Length(key) + base64Length(value);
  for (const header of headers) {
    bytes +=
      headerFrameBytes + Buffer.byteLength(JSON.stringify(JSON.stringify(header.key))) + base64Length(header.value);
  }
  return bytes;
}
