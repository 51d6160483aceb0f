import type { FrontLimits } from "../../../engine/service/call.ts";

/**
 * What a response's records may weigh. Lambda allows 6 MB, and wraps a body either as a JSON string or in base64;
 * this much fits both ways, with room for the fields around the records.
 */
export const responseWeightMax = 4_400_000;

/** API Gateway gives up on a request after 29 seconds. */
export const apiLimits: FrontLimits = { readMsMax: 28_000, responseBytesMax: responseWeightMax };

/** The bytes that JSON text takes once it is itself put in a JSON string. */
export function weigh(json: string): number {
  return Buffer.byteLength(JSON.stringify(json));
}
