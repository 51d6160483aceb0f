// The shape of the generated schemas, and the TypeScript types that follow from them.

type Scalars = {
  bool: boolean;
  int8: number;
  int16: number;
  int32: number;
  /**
   * A value beyond ±(2⁵³ − 1) is read as that bound. No offset, time or producer id gets that far, and clients that
   * send Long.MAX_VALUE mean "later than everything", which the bound also says.
   */
  int64: number;
  string: string;
  /** As Kafka prints it: 16 bytes in base64url, 22 characters. */
  uuid: string;
  /** A view into the frame. Copy it to keep it beyond the request. */
  bytes: Uint8Array;
  /** Record batches, likewise a view. */
  records: Uint8Array;
};

export type Scalar = keyof Scalars;
export type Struct = { readonly [name: string]: Field };
/** `[T]` is an array of T. */
export type FieldType = Scalar | Struct | readonly [Scalar | Struct];

export type Field = Readonly<{
  type: FieldType;
  /** The first and last version that carry the field, where those differ from its parent's. */
  since?: number;
  until?: number;
  nullableSince?: number;
  tag?: number;
  /** Without one, the default is zero, false or empty. */
  default?: number | boolean | null;
}>;

export type Versioned = Readonly<{ name: string; minVersion: number; maxVersion: number; flexibleSince?: number }>;
export type Api = Versioned & Readonly<{ key: number; request: Struct; response: Struct }>;

type NullOf<F> = F extends { nullableSince: number } ? null : never;

type DecodedValue<T> = T extends Scalar
  ? Scalars[T]
  : T extends readonly [infer Element]
    ? DecodedValue<Element>[]
    : T extends Struct
      ? Decoded<T>
      : never;

type EncodableValue<T> = T extends "records"
  ? Uint8Array | readonly Uint8Array[]
  : T extends Scalar
    ? Scalars[T]
    : T extends readonly [infer Element]
      ? readonly EncodableValue<Element>[]
      : T extends Struct
        ? Encodable<T>
        : never;

/** What reading gives. A field that the version lacks holds its default. */
export type Decoded<S extends Struct> = { [Name in keyof S]: DecodedValue<S[Name]["type"]> | NullOf<S[Name]> };

/** What writing takes. A field that is left out gets its default, and one that the version lacks is dropped. */
export type Encodable<S extends Struct> = { [Name in keyof S]?: EncodableValue<S[Name]["type"]> | NullOf<S[Name]> };

export type RequestOf<A extends Api> = Decoded<A["request"]>;
export type ResponseOf<A extends Api> = Encodable<A["response"]>;

export const zeroUuid = "AAAAAAAAAAAAAAAAAAAAAA";

export const isArrayType = (type: FieldType): type is readonly [Scalar | Struct] => Array.isArray(type);

export function isFlexible({ flexibleSince = Infinity }: Versioned, version: number): boolean {
  return version >= flexibleSince;
}

export function hasVersion({ minVersion, maxVersion }: Versioned, version: number): boolean {
  return version >= minVersion && version <= maxVersion;
}

export function isPresent({ since = 0, until = Infinity }: Field, version: number): boolean {
  return version >= since && version <= until;
}

export function isNullable({ nullableSince = Infinity }: Field, version: number): boolean {
  return version >= nullableSince;
}

const entries = new WeakMap<Struct, readonly (readonly [string, Field])[]>();

/** Cached, because a request can hold one struct for each of thousands of partitions. */
export function fieldsOf(struct: Struct): readonly (readonly [string, Field])[] {
  const fields = entries.get(struct) ?? Object.entries(struct);
  if (!entries.has(struct)) entries.set(struct, fields);
  return fields;
}

const noBytes = new Uint8Array(0);
const zeroValues: Scalars = {
  bool: false,
  int8: 0,
  int16: 0,
  int32: 0,
  int64: 0,
  string: "",
  uuid: zeroUuid,
  bytes: noBytes,
  records: noBytes,
};

export function defaultOf(field: Field): unknown {
  const { type } = field;
  if (field.default !== undefined) return field.default;
  if (typeof type === "string") return zeroValues[type];
  return isArrayType(type) ? [] : Object.fromEntries(fieldsOf(type).map(([name, member]) => [name, defaultOf(member)]));
}
