import fc from "fast-check";
import * as apis from "../../shared/kafka/wire/apis.ts";
import * as consumer from "../../shared/kafka/wire/consumer-schemas.ts";
import { Reader } from "../../shared/kafka/wire/reader.ts";
import { fieldsOf, isFlexible, isNullable, isPresent, type Struct } from "../../shared/kafka/wire/schema.ts";
import { Writer } from "../../shared/kafka/wire/writer.ts";

const scalars = {
  bool: fc.boolean(),
  int8: fc.integer({ min: -128, max: 127 }),
  int16: fc.integer({ min: -32_768, max: 32_767 }),
  int32: fc.integer(),
  int64: fc.maxSafeInteger(),
  string: fc.oneof(fc.string({ unit: "binary" }), fc.constant("\ufeffé".repeat(40))),
  uuid: fc.uint8Array({ minLength: 16, maxLength: 16 }).map((bytes) => Buffer.from(bytes).toString("base64url")),
  bytes: fc.oneof(fc.uint8Array(), fc.constant(Uint8Array.from({ length: 1100 }, (_, n) => n))),
  records: fc.uint8Array(),
};

function arbitraryOf(type, version: number) {
  if (typeof type === "string") return scalars[type];
  if (Array.isArray(type)) return fc.array(arbitraryOf(type[0], version), { maxLength: 3 });
  const members = fieldsOf(type)
    .filter(([, field]) => isPresent(field, version))
    .map(([name, field]) => {
      const value = arbitraryOf(field.type, version);
      return [name, isNullable(field, version) ? fc.option(value) : value];
    });
  return fc.record(Object.fromEntries(members), { noNullPrototype: true });
}

function versionsOf(name: string, schema, struct: Struct) {
  return Array.from({ length: schema.maxVersion - schema.minVersion + 1 }, (_, n) => {
    const version = schema.minVersion + n;
    const flexible = isFlexible(schema, version);
    return {
      name,
      version,
      struct,
      /** Random values, with just the fields that this version has. */
      samples: (numRuns: number) => fc.sample(arbitraryOf(struct, version), { seed: 1 + version, numRuns }),
      decode: (bytes: Uint8Array) => new Reader(bytes).struct(struct, version, flexible),
      encode(value) {
        const writer = new Writer();
        writer.struct(struct, value, version, flexible);
        return Buffer.concat(writer.finish());
      },
    };
  });
}

/** Every version of every message, under the name of its definition in Kafka. */
export const messages = [
  ...Object.values(apis).flatMap((api) => [
    ...versionsOf(`${api.name}Request`, api, api.request),
    ...versionsOf(`${api.name}Response`, api, api.response),
  ]),
  ...Object.values(consumer).flatMap((schema) => versionsOf(schema.name, schema, schema.fields)),
];
