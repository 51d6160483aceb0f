import type { Clock, Random } from "./clock.ts";
import { attempt, StoreError } from "./store-error.ts";
import { sleep } from "./waiting.ts";

const backoffFirstMs = 10;
const backoffMsMax = 1_000;

/** Sleeps for a random part of a time that doubles with each failure, so that competing callers fall out of step. */
export function backOff(ports: Readonly<{ clock: Clock; random: Random }>, failures: number): Promise<void> {
  const ceilingMs = Math.min(backoffMsMax, backoffFirstMs * 2 ** failures);
  return sleep(ports.clock, Math.ceil(ceilingMs * (0.5 + ports.random.fraction() / 2)));
}

const triesMax = 4;

/** Tries a call again after a port has failed. Only for calls that may safely take effect twice. */
export async function retrying<T>(
  ports: Readonly<{ clock: Clock; random: Random }>,
  call: () => Promise<T>,
): Promise<T> {
  for (let failures = 1; failures < triesMax; failures++) {
    const result = await attempt(call());
    if (!(result instanceof StoreError)) return result;
    await backOff(ports, failures);
  }
  return call();
}
