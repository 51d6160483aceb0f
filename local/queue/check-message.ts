import type { QueueMessage } from "../../shared/ports/services.ts";
import { StoreError } from "../../shared/store-error.ts";

const bodyBytesMax = 1024 * 1024;
const namePattern = /^[!-~]{1,128}$/;

/** Refuses what SQS would. */
export function checkMessage({ group, id, body }: QueueMessage): void {
  if (!namePattern.test(group) || !namePattern.test(id)) {
    throw new StoreError("refused", "A message's group and id are 1 to 128 ASCII characters, without spaces");
  }
  if (body === "" || Buffer.byteLength(body) > bodyBytesMax) {
    throw new StoreError("refused", `A message's body is 1 to ${bodyBytesMax} bytes`);
  }
}
