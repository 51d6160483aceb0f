import { ApiVersions, Produce, SaslAuthenticate, SaslHandshake } from "../shared/kafka/wire/apis.ts";
import { errorCodes } from "../shared/kafka/wire/error-codes.ts";
import { encodeResponse, type RequestHeader, readRequestBody } from "../shared/kafka/wire/frames.ts";
import type { Reader } from "../shared/kafka/wire/reader.ts";
import { type Api, hasVersion } from "../shared/kafka/wire/schema.ts";

/** The connection answers these itself. */
export const builtInApis: readonly Api[] = [ApiVersions, SaslHandshake, SaslAuthenticate];

/** Like Kafka, lists Produce from version 0 yet refuses 0 to 2: without them, older librdkafka does not compress. */
function advertised({ key, minVersion, maxVersion }: Api) {
  return { apiKey: key, minVersion: key === Produce.key ? 0 : minVersion, maxVersion };
}

export function answerApiVersions(handled: readonly Api[], header: RequestHeader, reader: Reader): Uint8Array[] {
  if (!hasVersion(ApiVersions, header.version)) {
    // Every client can read version 0, and then asks again with a version from this range.
    const refusal = { errorCode: errorCodes.UNSUPPORTED_VERSION, apiKeys: [advertised(ApiVersions)] };
    return encodeResponse(ApiVersions, { ...header, version: 0 }, refusal);
  }
  readRequestBody(reader, ApiVersions, header.version);
  const apiKeys = [...builtInApis, ...handled].map(advertised).sort((a, b) => a.apiKey - b.apiKey);
  return encodeResponse(ApiVersions, header, { apiKeys });
}
