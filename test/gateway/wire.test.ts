import fc from "fast-check";
import { expect, test } from "vitest";
import { ApiVersions, Fetch, Heartbeat, ListOffsets, Metadata, Produce } from "../../shared/kafka/wire/apis.ts";
import { consumerAssignment, consumerSubscription } from "../../shared/kafka/wire/consumer-protocol.ts";
import { encodeRequest, encodeResponse, readRequestBody, readRequestHeader } from "../../shared/kafka/wire/frames.ts";
import { elementsMax, MalformedMessage, Reader } from "../../shared/kafka/wire/reader.ts";
import { messages } from "./messages.ts";

const hex = (text: string) => Buffer.from(text.replaceAll(" ", ""), "hex");
const header = (version: number) => ({ version, correlationId: 1, clientId: null });
const frameOf = (api, version, request) => Buffer.concat(encodeRequest(api, header(version), request)).subarray(4);

function read(api, frame) {
  const reader = new Reader(frame);
  return readRequestBody(reader, api, readRequestHeader(reader).version);
}

test("every version of every message reads back what was written", () => {
  for (const { name, version, samples, encode, decode } of messages) {
    for (const value of samples(3)) expect(decode(encode(value)), `${name} ${version}`).toMatchObject(value);
  }
});

test("damaged bytes give a message or MalformedMessage, and a message cut short never passes", () => {
  const damages = fc.sample(fc.tuple(fc.nat(), fc.uint8Array({ minLength: 1, maxLength: 5 })), {
    seed: 7,
    numRuns: 499,
  });
  damages.push(...["7fffffff", "ffffffff0f", "ffffffffff", "80000000"].map((bytes, n) => [n, hex(bytes)]));
  const counts = { read: 0, refused: 0 };
  let turn = 0;
  for (const { samples, encode, decode } of messages) {
    for (const whole of samples(3).map(encode)) {
      if (whole.length === 0) continue;
      expect(() => decode(whole.subarray(0, turn % whole.length))).toThrow(MalformedMessage);
      for (let n = 0; n < 30; n++) {
        const [at, patch] = damages[turn++ % damages.length];
        const damaged = Buffer.from(whole);
        Buffer.from(patch).copy(damaged, at % whole.length);
        try {
          decode(damaged);
          counts.read++;
        } catch (error) {
          if (!(error instanceof MalformedMessage)) throw error;
          counts.refused++;
        }
      }
    }
  }
  expect(Math.min(counts.read, counts.refused)).toBeGreaterThan(2000);
});

test("a field that a version lacks reads as its default", () => {
  expect(read(Fetch, frameOf(Fetch, 4, { sessionEpoch: 5 }))).toMatchObject({ sessionEpoch: -1, rackId: "" });
  expect(read(Metadata, frameOf(Metadata, 1, { topics: null })).allowAutoTopicCreation).toBe(true);
});

test("records are not copied in either direction", () => {
  const records = new Uint8Array(5000);
  const frame = frameOf(Produce, 8, { topicData: [{ partitionData: [{ records }] }] });
  expect(read(Produce, frame).topicData[0].partitionData[0].records.buffer).toBe(frame.buffer);
  const response = (parts) => encodeResponse(Fetch, header(11), { responses: [{ partitions: [{ records: parts }] }] });
  const chunks = response([records, Uint8Array.of(1)]);
  expect(chunks.includes(records)).toBe(true);
  expect(Buffer.concat(chunks)).toEqual(Buffer.concat(response(Uint8Array.of(...records, 1))));
});

test.each([
  ["7fffffffffffffff", Number.MAX_SAFE_INTEGER],
  ["8000000000000000", Number.MIN_SAFE_INTEGER],
  ["001ffffffffffffe", Number.MAX_SAFE_INTEGER - 1],
  ["fffffffffffffffe", -2],
])("the int64 %s reads as %d", (bytes, timestamp) => {
  const frame = frameOf(ListOffsets, 1, { topics: [{ partitions: [{}] }] });
  hex(bytes).copy(frame, frame.length - 8);
  expect(read(ListOffsets, frame).topics[0].partitions[0].timestamp).toBe(timestamp);
});

test("unknown tagged fields are skipped, in the header and the body", () => {
  const frame = hex("0012 0003 00000001 ffff 01 05 02 aaaa 0261 0262 02 00 00 09 01 bb");
  expect(read(ApiVersions, frame)).toEqual({ clientSoftwareName: "a", clientSoftwareVersion: "b" });
});

test("a message of very many small elements is refused", () => {
  const frame = frameOf(Metadata, 1, { topics: Array(elementsMax + 1).fill({}) });
  expect(() => read(Metadata, frame)).toThrow("more than 250000 elements");
});

test("a value that its field cannot hold is never written", () => {
  for (const request of [{ generationId: 2 ** 31 }, { generationId: Number.NaN }, { groupId: null }]) {
    expect(() => frameOf(Heartbeat, 3, request)).toThrow(RangeError);
  }
  expect(() => frameOf(Heartbeat, 3, { groupId: "é".repeat(20_000) })).toThrow(RangeError);
});

test("a consumer's metadata carries its version, and a later version is read as far as it is known", () => {
  expect(consumerAssignment.decode(hex("0000 00000001 000174 00000001 00000007 ffffffff"))).toEqual({
    assignedPartitions: [{ topic: "t", partitions: [7] }],
    userData: null,
  });
  const later = Buffer.concat([consumerSubscription.encode({ topics: ["t"], rackId: "a" }), hex("abcd")]);
  later.writeInt16BE(9);
  expect(consumerSubscription.decode(later)).toMatchObject({ topics: ["t"], rackId: "a" });
  expect(() => consumerAssignment.decode(new Uint8Array(0))).toThrow(MalformedMessage);
});
