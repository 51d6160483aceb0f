// What members of a group of protocol type "consumer" put in JoinGroup's metadata and SyncGroup's assignment.
import { concatBytes } from "../bytes.ts";
import { ConsumerProtocolAssignment, ConsumerProtocolSubscription } from "./consumer-schemas.ts";
import { MalformedMessage, Reader } from "./reader.ts";
import type { Decoded, Encodable, Struct, Versioned } from "./schema.ts";
import { Writer } from "./writer.ts";

function versionPrefixed<S extends Struct>({ name, maxVersion, fields }: Versioned & { fields: S }) {
  return {
    /** Throws MalformedMessage, also for the empty bytes of a member that has no assignment yet. */
    decode(bytes: Uint8Array): Decoded<S> {
      const reader = new Reader(bytes);
      const version = reader.int16();
      if (version < 0) throw new MalformedMessage(`${name} has no version ${version}`);
      // Later versions only add fields at the end.
      return reader.struct(fields, Math.min(version, maxVersion), false);
    },
    encode(value: Encodable<S>, version = maxVersion): Uint8Array {
      const writer = new Writer();
      writer.int16(version);
      writer.struct(fields, value, version, false);
      return concatBytes(writer.finish());
    },
  };
}

export const consumerSubscription = versionPrefixed(ConsumerProtocolSubscription);
export const consumerAssignment = versionPrefixed(ConsumerProtocolAssignment);
