import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { isDeepStrictEqual } from "node:util";
import { errorCodes } from "../../shared/kafka/wire/error-codes.ts";
import { defaultOf, fieldsOf, isPresent } from "../../shared/kafka/wire/schema.ts";
import { messages } from "../gateway/messages.ts";
import { runJava } from "./java.ts";

const peer = fileURLToPath(new URL("WirePeer.java", import.meta.url));
const samplesPerVersion = 4;

const jsonOf = (message, value) => asInKafka(message.struct, value, message.version);

/** A value as Kafka's JSON has it: without the fields that the version lacks, or tagged ones that hold their default. */
function asInKafka(type, value, version: number) {
  if (value instanceof Uint8Array) return Buffer.from(value).toString("base64");
  if (value === null || typeof type === "string") return value;
  if (Array.isArray(type)) return value.map((element) => asInKafka(type[0], element, version));
  const kept = fieldsOf(type).filter(
    ([name, field]) =>
      isPresent(field, version) && (field.tag === undefined || !isDeepStrictEqual(value[name], defaultOf(field))),
  );
  return Object.fromEntries(kept.map(([name, field]) => [name, asInKafka(field.type, value[name], version)]));
}

export async function checkWireMessages(scratch: string) {
  const cases = messages.flatMap((message) => message.samples(samplesPerVersion).map((value) => ({ message, value })));
  const file = join(scratch, "messages.tsv");
  const lineOf = ({ message, value }) =>
    [message.name, message.version, message.encode(value).toString("hex"), JSON.stringify(jsonOf(message, value))].join(
      "\t",
    );
  writeFileSync(file, cases.map(lineOf).join("\n"));
  const lines = (await runJava(peer, ["messages", file])).stdout.split(/\r?\n/);

  for (const [n, { message, value }] of cases.entries()) {
    const [written, empty, rewritten, read] = lines[n].split("\t");
    const what = `${message.name} version ${message.version}`;
    assert.equal(message.encode(value).toString("hex"), written, `${what}: Kafka writes other bytes`);
    assert.equal(message.encode({}).toString("hex"), empty, `${what}: Kafka has other defaults`);
    const expected = jsonOf(message, value);
    // Kafka prints records as empty, so the bytes that it writes again vouch for those.
    const printed = JSON.parse(JSON.stringify(expected), (name, part) => (name === "records" && part ? "" : part));
    assert.equal(rewritten, written, `${what}: Kafka reads and writes back other bytes`);
    assert.deepEqual(JSON.parse(read), printed, `${what}: Kafka reads another message`);
    const ours = jsonOf(message, message.decode(Buffer.from(written, "hex")));
    assert.deepEqual(ours, expected, `${what}: cairnlog reads another message`);
  }

  const errors = Object.entries(errorCodes).map((entry) => entry.join(" "));
  assert.deepEqual(errors, (await runJava(peer, ["errors"])).stdout.trim().split(/\r?\n/));
  return `${cases.length} samples of ${messages.length} message versions, ${errors.length} error codes`;
}
