import assert from "node:assert/strict";

/**
 * A slow, plain reading of uncompressed records in BigInt, to compare the real reader with. Undefined if they are bad.
 */
export function referenceRecords(header: Buffer, body: Uint8Array) {
  try {
    return parse(header, Array.from(body));
  } catch {
    return undefined;
  }
}

function take(bytes: number[], count: bigint) {
  assert(count >= 0 && count <= bytes.length);
  return bytes.splice(0, Number(count));
}

function varint(bytes: number[]) {
  const digits = take(bytes, BigInt(bytes.findIndex((byte) => byte < 128) + 1));
  assert(digits.length >= 1 && digits.length <= 10);
  const zigzag = digits.reduce((sum, byte, n) => sum + BigInt(byte % 128) * 128n ** BigInt(n), 0n);
  return zigzag % 2n === 0n ? zigzag / 2n : -(zigzag + 1n) / 2n;
}

function field(bytes: number[]) {
  const length = varint(bytes);
  return length === -1n ? null : Uint8Array.from(take(bytes, length));
}

function parse(header: Buffer, body: number[]) {
  const baseOffset = Number(header.readBigInt64BE(0));
  const records = [];
  while (body.length > 0) {
    const bytes = take(body, varint(body));
    take(bytes, 1n);
    const created = Number(header.readBigInt64BE(27) + varint(bytes));
    const offset = baseOffset + Number(varint(bytes));
    const [key, value, headerCount] = [field(bytes), field(bytes), varint(bytes)] as const;
    const headers = [];
    while (headers.length < headerCount) {
      const name = Buffer.from(field(bytes));
      assert(name.equals(Buffer.from(String(name))));
      headers.push({ key: String(name), value: field(bytes) });
    }
    assert(headerCount >= 0 && bytes.length === 0 && Number.isSafeInteger(created));
    assert(offset > (records.at(-1)?.offset ?? baseOffset - 1) && offset <= baseOffset + header.readInt32BE(23));
    const timestamp = header[22] & 8 ? Number(header.readBigInt64BE(35)) : created;
    records.push({ offset, timestamp, key, value, headers });
  }
  assert.equal(records.length, header.readInt32BE(57));
  return records;
}
