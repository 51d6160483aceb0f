import { isAscii } from "node:buffer";
import { LogError } from "../../../shared/errors.ts";
import { mediaTypeOf } from "./body.ts";

/**
 * API Gateway and Function URLs hand a function a body of a text type as a string, with U+FFFD in place of whatever was
 * not UTF-8. That changes its length, unless each fault was a four-byte character that lacked its last byte. So a
 * U+FFFD is taken for the sender's own only if the length is as declared, and the body had to be UTF-8 anyway.
 */
export function refuseIfAltered({ headers }: Request, body: Buffer, takesAnyBytes: boolean): void {
  if (isAscii(body)) return;
  const declared = headers.get("content-length");
  const mustBeUtf8 = !takesAnyBytes || mediaTypeOf(headers.get("content-type")) === "application/json";
  const isIntact = body.includes("\uFFFD")
    ? mustBeUtf8 && Number(declared) === body.length
    : declared === null || Number(declared) === body.length;
  if (isIntact) return;
  const remedy = takesAnyBytes || headers.has("content-encoding") ? "as application/octet-stream" : "in UTF-8";
  throw new LogError(
    "INVALID_REQUEST",
    `The body may have been altered: AWS reads its Content-Type as UTF-8 text, and replaces other bytes. Send it ${remedy}`,
  );
}
