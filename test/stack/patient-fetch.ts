import { setTimeout as sleep } from "node:timers/promises";

const attemptsMax = 5;
const backoffStepMs = 4_000;

/**
 * On a busy machine the emulator can miss a deadline. Like any client, the tests then back off and ask again, but only
 * when that was the cause, and either nothing was changed or the request has an idempotency key. Many such retries
 * would hide a fault, so `checkBudget` throws once more than `retriesMax` were needed.
 */
export function patientFetch(plainFetch: typeof fetch, retriesMax: number, pause: (ms: number) => unknown = sleep) {
  const causes: string[] = [];

  const patient: typeof fetch = async (input, init = {}) => {
    for (let attempt = 1; ; attempt++) {
      const response = await plainFetch(input, init);
      const cause = await repeatableTimeout(response, init);
      if (cause === undefined || attempt === attemptsMax) return response;
      if (causes.push(cause) > retriesMax) return response;
      console.warn(`Asking again: ${cause}`);
      await pause(Math.random() * attempt * backoffStepMs);
    }
  };

  function checkBudget(): string {
    const summary = `Retries after a timeout: ${causes.length}, of ${retriesMax} allowed`;
    if (causes.length > retriesMax) throw new Error(`${summary}. The first: ${causes[0]}`);
    return summary;
  }

  return { fetch: patient, checkBudget };
}

/** What timed out, if the request can safely be sent again. */
async function repeatableTimeout(response: Response, init: RequestInit): Promise<string | undefined> {
  if (![502, 503].includes(response.status) || init.body instanceof ReadableStream) return undefined;
  const { code, errorMessage, detail = errorMessage ?? code, written, results } = await response.clone().json();
  const wasSlow = code === "REQUEST_TIMED_OUT" || /timed out after/.test(detail);
  const changedNothing = (init.method ?? "GET") === "GET" || (written === "no" && !results);
  return wasSlow && (changedNothing || new Headers(init.headers).has("idempotency-key")) ? detail : undefined;
}
